# The API groups that only one platform serves, by exact name. Groups that merely look like a
# platform's (hypershift.openshift.io, hive.openshift.io, networking.gke.io, karpenter.k8s.aws and
# many more) install anywhere, and must stay out of this table.
#
# `reconcilers` install and upgrade the platform itself, and may exit if a write is refused. The chart
# gets them from here, through scripts/render-manifests.
platforms:
  # What holds on every cluster.
  kubernetes:
    reconcilers:
      - system:apiserver
      - system:serviceaccount:kube-system:clusterrole-aggregation-controller
      # The aggregation controller again, without --use-service-account-credentials.
      - system:kube-controller-manager
  openshift:
    title: OpenShift
    severity: deny
    # Not Routes: HyperShift's guides install that CRD on GKE and AKS.
    markers: [config.openshift.io/clusterversions]
    reconcilers:
      - system:serviceaccount:openshift-cluster-version:default
      - system:serviceaccount:openshift-cluster-version:cluster-version-operator
      - system:serviceaccount:openshift-apiserver:openshift-apiserver-sa
      # Inside a HyperShift hosted cluster.
      - system:hosted-cluster-config
    groups:
      - apiextensions.openshift.io
      - apiserver.openshift.io
      - apps.openshift.io
      - authorization.openshift.io
      - autoscaling.openshift.io
      - build.openshift.io
      - cloud.network.openshift.io
      - cloudcredential.openshift.io
      - config.openshift.io
      - console.openshift.io
      - controlplane.operator.openshift.io
      - etcd.openshift.io
      - helm.openshift.io
      - image.openshift.io
      - imageregistry.operator.openshift.io
      - ingress.operator.openshift.io
      - insights.openshift.io
      - machine.openshift.io
      - machineconfiguration.openshift.io
      - monitoring.openshift.io
      - network.openshift.io
      - network.operator.openshift.io
      - oauth.openshift.io
      - operator.openshift.io
      - performance.openshift.io
      - platform.openshift.io
      - project.openshift.io
      - quota.openshift.io
      - route.openshift.io
      - samples.operator.openshift.io
      - security.internal.openshift.io
      - security.openshift.io
      - sharedresource.openshift.io
      - template.openshift.io
      - tuned.openshift.io
      - user.openshift.io
    # Once in the core group. Names that Kubernetes uses too (users, groups, roles, bindings and
    # the access reviews) are left out.
    legacyResources:
      - appliedclusterresourcequotas
      - buildconfigs
      - builds
      - clusternetworks
      - clusterresourcequotas
      - deploymentconfigs
      - egressnetworkpolicies
      - hostsubnets
      - identities
      - images
      - imagesignatures
      - imagestreamimages
      - imagestreamimports
      - imagestreammappings
      - imagestreams
      - imagestreamtags
      - netnamespaces
      - oauthaccesstokens
      - oauthauthorizetokens
      - oauthclients
      - podsecuritypolicyreviews
      - podsecuritypolicyselfsubjectreviews
      - podsecuritypolicysubjectreviews
      - projectrequests
      - projects
      - rolebindingrestrictions
      - routes
      - securitycontextconstraints
      - templates
      - useridentitymappings
  microshift:
    title: MicroShift
    markers: [security.openshift.io]
    unless: [config.openshift.io]
    groups:
      - microshift.io
      - route.openshift.io
      - security.internal.openshift.io
      - security.openshift.io
    legacyResources: [routes, securitycontextconstraints]
  gke:
    title: GKE
    markers: [nodemanagement.gke.io]
    reconcilers: ["system:addon-manager"]
    groups:
      - auto.gke.io
      - internal.autoscaling.gke.io
      - node.gke.io
      - nodemanagement.gke.io
      - warden.gke.io
  eks:
    title: EKS
    markers: [metrics.eks.amazonaws.com, vpcresources.k8s.aws]
    reconcilers: ["eks:addon-manager"]
    groups:
      - eks.amazonaws.com
      - metrics.eks.amazonaws.com
      - networking.k8s.aws
      - vpcresources.k8s.aws
  aks:
    title: AKS
    # Each of these needs a feature turned on, so a plain AKS cluster has to be declared.
    markers: &aks-groups
      - acn.azure.com
      - aks.azure.com
      - approuting.kubernetes.azure.com
      - egressgateway.kubernetes.azure.com
    reconcilers: [aksService]
    groups: *aks-groups
  k3s:
    title: k3s or RKE2
    markers: [k3s.cattle.io]
    reconcilers: ["system:k3s-supervisor", "system:rke2-supervisor"]
    groups: [k3s.cattle.io]
