# The HostedCluster fields that work only if the control plane operator's image has a label.
policies:
  cpo-capabilities:
    capabilities:
      - field: spec.platform.gcp.resourceTags
        when: {spec.platform.type: GCP}
        label: io.openshift.hypershift.control-plane-operator-supports-gcp-resource-tags
        severity: deny
        since: OpenShift 5.1
        message: >-
          spec.platform.gcp.resourceTags requires a control plane operator image that supports GCP
          resource tag propagation
      - field: spec.kubeAPIServerDNSName
        label: io.openshift.hypershift.control-plane-operator-supports-kas-custom-kubeconfig
        severity: warn
        since: OpenShift 4.19
        message: >-
          spec.kubeAPIServerDNSName has no effect with this control plane operator image, which
          generates no custom kubeconfig
