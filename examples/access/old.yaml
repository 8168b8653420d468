apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: ci, name: build-watcher}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: ci, name: contractors}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: build-watcher}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: contractors}
