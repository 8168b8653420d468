# For kube-apiserver's --audit-policy-file. It logs all that `portcullis learn` needs, and no
# content of any object other than roles and bindings.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: None
    users: [system:apiserver, system:kube-controller-manager, system:kube-scheduler]
  - level: None
    userGroups: [system:nodes]
  # Whoever writes a role has to hold its rules, and only the role's content shows those.
  - level: RequestResponse
    verbs: [create, update, patch]
    resources:
      - group: rbac.authorization.k8s.io
  - level: Metadata
