apiVersion: v2
name: portcullis
description: An admission webhook for Kubernetes RBAC and HyperShift HostedClusters
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
