# HyperShift's chain in miniature. The operator writes the control plane operator's Role, and that
# operator writes its operands'. Neither holds configmaps/finalizers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hypershift-operator}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [configmaps, events, namespaces, secrets]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: hypershift-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hypershift-operator}
subjects: [{kind: ServiceAccount, namespace: hypershift, name: operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: clusters-example, name: control-plane-operator}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, create, update, patch]
  - apiGroups: [""]
    resources: [configmaps, events, secrets]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: clusters-example, name: control-plane-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: control-plane-operator}
subjects: [{kind: ServiceAccount, name: control-plane-operator}]
