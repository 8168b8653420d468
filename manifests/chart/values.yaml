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

# Caps every policy at warn, and makes every webhook admit a write when Portcullis does not answer.
# It also withdraws access to pull secrets, and only the built-in gated fields (resourceTags and
# kubeAPIServerDNSName) then send a HostedCluster for review.
emergency: false

# The namespaces in which HostedClusters' pull secrets may be read.
pullSecretNamespaces: []
# PEM certificates to trust for registries, besides the system's.
caBundle: ""
# The proxy for registries. The API server is always reached directly.
proxy:
  httpsProxy: ""
  noProxy: ""

certificates:
  # Who issues the serving certificate: keeper (the chart's own helper), cert-manager or openshift.
  source: keeper
  lifetime: 8760h
  # For cert-manager. Empty for a CA of the chart's own.
  issuerRef: {}

# token, clientCA and networkPolicy limit who may call the TLS port.
# The token is a secret part of the path that the API server calls.
token:
  enabled: true
  # The keeper replaces the token this often, and after an outage, with no failed call.
  lifetime: 1h
  # Change this to replace it now.
  generation: 1
# A CA in PEM. If it is set, the API server must present a client certificate that it signed.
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
  # Adds a webhook that runs before the API server's own escalation check, so that the refusal
  # says which roles to mend.
  preflight: true
  timeoutSeconds: 5
  # This is longer, because judging a HostedCluster may mean asking a registry about its image.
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
  # Extra labels for the ServiceMonitor and the alert rules.
  labels: {}

replicas: 2
# The serving threads of each replica.
threads: 2
# How often the server audits the cluster, for the metric portcullis_standing_findings.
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
