# These still name the removed extensions group, and the API server undoes any edit to them.
exemptions:
  - policy: dead-rules
    reason: one of Kubernetes' own roles
    kinds: [ClusterRole]
    names: [admin, edit, view, "system:aggregate-to-edit", "system:aggregate-to-view", "system:heapster"]
