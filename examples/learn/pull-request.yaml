# It takes away `watch`, which the cache uses, and adds a rule that its grantors lack.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: example, name: cache}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list]}
  - {apiGroups: [""], resources: [services], verbs: [get]}
