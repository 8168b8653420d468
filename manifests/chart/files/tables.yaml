# Written by scripts/render-manifests, from the binary's own tables.
gatedFields:
- spec.platform.gcp.resourceTags
- spec.kubeAPIServerDNSName
policies:
- rbac-escalation
- rbac-delegation
- required-permissions
- platform-rules
- forbidden-grants
- rbac-reach
- rbac-exposure
- dead-rules
- broken-bindings
- gcp-resource-tags
- cpo-capabilities
reconcilers:
  aks:
  - aksService
  eks:
  - eks:addon-manager
  gke:
  - system:addon-manager
  k3s:
  - system:k3s-supervisor
  - system:rke2-supervisor
  kubernetes:
  - system:apiserver
  - system:serviceaccount:kube-system:clusterrole-aggregation-controller
  - system:kube-controller-manager
  microshift: []
  openshift:
  - system:serviceaccount:openshift-cluster-version:default
  - system:serviceaccount:openshift-cluster-version:cluster-version-operator
  - system:serviceaccount:openshift-apiserver:openshift-apiserver-sa
  - system:hosted-cluster-config
