# Written by portcullis learn.
policies:
  rbac-delegation:
    links:
      - grantor: "system:serviceaccount:shop:operator"
        role: {kind: Role, namespace: "*", name: "manager"}
      - grantor: "system:serviceaccount:{namespace}:manager"
        role: {kind: Role, namespace: "*", name: "cache"}
  required-permissions:
    contracts:
      - name: "learned:shop:operator"
        subject: "system:serviceaccount:shop:operator"
        needs:
          - apiGroups: [""]
            resources: ["namespaces"]
            verbs: ["create"]
          - apiGroups: ["rbac.authorization.k8s.io"]
            resources: ["rolebindings", "roles"]
            verbs: ["create"]
      - name: "learned:shop:operator"
        subject: "system:serviceaccount:shop:operator"
        namespace: "shop"
        needs:
          - apiGroups: ["coordination.k8s.io"]
            resources: ["leases"]
            verbs: ["create"]
          - apiGroups: ["coordination.k8s.io"]
            resources: ["leases"]
            resourceNames: ["leader"]
            verbs: ["get", "update"]
      - name: "learned:cache"
        subject: "system:serviceaccount:{namespace}:cache"
        namespace: "*"
        needs:
          - apiGroups: [""]
            resources: ["configmaps"]
            verbs: ["list", "watch"]
      - name: "learned:manager"
        subject: "system:serviceaccount:{namespace}:manager"
        namespace: "*"
        needs:
          - apiGroups: [""]
            resources: ["configmaps"]
            verbs: ["create", "patch"]
          - apiGroups: ["rbac.authorization.k8s.io"]
            resources: ["rolebindings", "roles"]
            verbs: ["create"]
