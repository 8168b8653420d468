apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: nim-service
  name: model-cache
rules:
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [nonroot]
    verbs: [use]
