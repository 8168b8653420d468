image:
  # What the Dockerfile builds; push it where the cluster can pull it.
  repository: localhost/portcullis
  # Empty for the chart's appVersion. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Portcullis's configuration. A change rolls the pods, one at a time.
config:
  policies:
    # About a third of popular charts carry OpenShift rules. Audit first, then enforce.
    platform-rules:
      mode: warn

# More configuration, by any name, added to `config` in order of name. Mappings merge and lists join,
# so each team's values file can bring its own exemptions or rules.
configFragments: {}

# The names of the policies that an image of your own adds.
customPolicies: []

# Caps every policy at warn, and makes every webhook fail open.
emergency: false

# The namespaces in which HostedClusters' pull secrets may be read.
pullSecretNamespaces: []
# PEM certificates to trust for registries, besides the system's.
caBundle: ""
# For registries only; the API server is always reached directly.
proxy:
  httpsProxy: ""
  noProxy: ""

certificates:
  # keeper (needs nothing else), cert-manager or openshift.
  source: keeper
  lifetime: 8760h
  # For cert-manager. Empty for a CA of the chart's own.
  issuerRef: {}

# Who may call the TLS port.
token:
  enabled: true
  # The keeper replaces the token this often, and after an outage, with no failed call.
  lifetime: 1h
  # Change this to replace it now.
  generation: 1
# PEM. If set, the API server must present a client certificate from it.
clientCA: ""
networkPolicy:
  enabled: false
  # Where the API server's calls come from: addresses, or any NetworkPolicy peers.
  apiServerCIDRs: []
  from: []

webhook:
  # Fail refuses writes that grant access while Portcullis is down. Ignore admits them unjudged.
  failurePolicy: Fail
  # Objects in namespaces that this does not select are not judged. Cluster-scoped ones always are.
  namespaceSelector: {}
  # Names the whole chain when the API server is about to refuse an escalation.
  preflight: true
  timeoutSeconds: 5
  # Leaves time for a registry.
  hostedClusterTimeoutSeconds: 10
  port: 443
  # For a server outside the cluster: its base URL, and its CA in base64.
  url: ""
  caBundle: ""

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  labels: {}

replicas: 2
threads: 2
auditInterval: 1m
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
keeperResources:
  requests: {cpu: 5m, memory: 24Mi}
  limits: {memory: 64Mi}
# Empty for a high PriorityClass of the chart's own.
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
