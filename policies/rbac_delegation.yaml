# HyperShift's operator writes each control plane operator's Role, which writes its operands'.
policies:
  rbac-delegation:
    links:
      - grantor: system:serviceaccount:hypershift:operator
        role: {kind: Role, namespace: "*", name: control-plane-operator}
      - grantor: system:serviceaccount:{namespace}:control-plane-operator
        role: {kind: Role, namespace: "*", name: cluster-node-tuning-operator}
