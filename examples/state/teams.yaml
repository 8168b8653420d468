# Roles that teams bind in their namespaces. The debugger gets its rules by aggregation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: debugger}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {example.com/aggregate-to-debugger: "true"}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pod-shell
  labels: {example.com/aggregate-to-debugger: "true"}
rules:
  - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: log-reader
  labels: {example.com/aggregate-to-debugger: "true"}
rules:
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list]}
