# A small cluster. The pipeline's account deploys everything, so it is cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: platform-team}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: platform-team}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, namespace: ci, name: deployer}
---
# Meant to let developers restart their builds.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: ci, name: developers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: developers}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: shop, name: payment-keys}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [payment-keys]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: shop, name: checkout}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: payment-keys}
subjects:
  - {kind: ServiceAccount, namespace: shop, name: checkout}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: shop, name: job-runner}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: shop, name: job-runner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: job-runner}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: ann}
