# HyperShift's operator writes each control plane operator's Role, and the two write the operands'.
policies:
  rbac-delegation:
    links:
      - grantor: &operator system:serviceaccount:hypershift:operator
        installedWith: hypershift-operator
        role: {kind: Role, name: control-plane-operator}

      # Other projects have Roles of these names, outside any hosted control plane.
      - &in-a-control-plane
        grantor: *operator
        installedWith: hypershift-operator
        when: {roleExists: control-plane-operator}
        role: {kind: Role, name: capi-provider}
      - {<<: *in-a-control-plane, role: {kind: Role, name: cluster-api}}
      - {<<: *in-a-control-plane, role: {kind: Role, name: karpenter-operator}}
      - {<<: *in-a-control-plane, role: {kind: Role, name: karpenter}}
      - grantor: system:serviceaccount:{namespace}:karpenter-operator
        when: {roleExists: control-plane-operator}
        role: {kind: Role, name: karpenter}

      - &an-operand
        grantor: &cpo system:serviceaccount:{namespace}:control-plane-operator
        when: {roleExists: control-plane-operator}
        role: {kind: Role, name: cluster-autoscaler}
      - grantor: *cpo
        role: {kind: Role, name: cluster-version-operator}
        # Only an installation option gives it this rule, and without it the Role is not written.
        when:
          roleExists: control-plane-operator
          grantorHolds: [{apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get]}]
      - {<<: *an-operand, role: {kind: Role, name: cluster-network-operator}}
      - {<<: *an-operand, role: {kind: Role, name: cluster-node-tuning-operator}}
      - {<<: *an-operand, role: {kind: Role, name: cluster-storage-operator}}
      - {<<: *an-operand, role: {kind: Role, name: control-plane-pki-operator}}
      - {<<: *an-operand, role: {kind: Role, name: csi-snapshot-controller-operator-role}}
      - {<<: *an-operand, role: {kind: Role, name: endpoint-resolver}}
      - {<<: *an-operand, role: {kind: Role, name: etcd-defrag-controller}}
      - {<<: *an-operand, role: {kind: Role, name: etcd-self-register}}
      - {<<: *an-operand, role: {kind: Role, name: hosted-cluster-config-operator}}
      - {<<: *an-operand, role: {kind: Role, name: ignition-server}}
      - {<<: *an-operand, role: {kind: Role, name: kubevirt-cloud-controller-manager}}
      - {<<: *an-operand, role: {kind: Role, name: kubevirt-csi}}
      - {<<: *an-operand, role: {kind: Role, name: machine-approver}}
      - {<<: *an-operand, role: {kind: Role, name: olm-collect-profiles}}
