apiVersion: v2
name: portcullis
description: An admission webhook for Kubernetes RBAC and HyperShift HostedClusters
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
