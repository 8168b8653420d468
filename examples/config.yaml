# What `scripts/run` serves. Every policy is on by default; this only gives some of them data.
platform: kubernetes

policies:
  required-permissions:
    contracts:
      - name: karmada-agent
        role: {kind: ClusterRole, name: "system:karmada:agent"}
        needs:
          - apiGroups: [config.karmada.io]
            resources: [resourceinterpretercustomizations]
            verbs: [get, list, watch]
  forbidden-grants:
    rules:
      - name: no-exec-in-teams
        namespaces: ["team-*"]
        grants: [{apiGroups: [""], resources: [pods/exec], verbs: [create, get]}]
        message: Use the debug gateway instead.
  cpo-capabilities:
    ignoreLabelsAnnotation: true   # Go by the image itself, which knownImages describes below.

registries:
  # These two answer the examples without a registry.
  knownImages:
    - image: registry.example.com/ocp/release:5.1.0
      labels: [io.openshift.hypershift.control-plane-operator-supports-gcp-resource-tags]
    - image: registry.example.com/ocp/release:4.20.0
      labels: []
