# HyperShift writes OpenShift's groups into its roles on GKE and AKS too, and a release may add more.
exemptions:
  - policy: platform-rules
    reason: one of HyperShift's roles
    names:
      - capi-provider
      - capi-provider-role-*
      - cluster-network-operator
      - control-plane-operator
      - control-plane-operator-*
      - external-dns
      - hosted-cluster-config-operator
      - hypershift-operator
      - hypershift-readers
      - sharedingress-config-generator
  - policy: platform-rules
    reason: written by HyperShift
    users:
      - system:serviceaccount:hypershift:operator
      - system:serviceaccount:*:*-csi-driver-operator
      - system:serviceaccount:*:cluster-image-registry-operator
      - system:serviceaccount:*:cluster-network-operator
      - system:serviceaccount:*:cluster-node-tuning-operator
      - system:serviceaccount:*:cluster-storage-operator
      - system:serviceaccount:*:control-plane-operator
      - system:serviceaccount:*:control-plane-pki-operator
      - system:serviceaccount:*:csi-snapshot-controller-operator
      - system:serviceaccount:*:hosted-cluster-config-operator
