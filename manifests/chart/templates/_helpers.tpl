{{- define "portcullis.name" -}}
{{- $name := ternary .Release.Name (printf "%s-portcullis" .Release.Name) (contains "portcullis" .Release.Name) -}}
{{- $name | trunc 48 | trimSuffix "-" -}}
{{- end -}}

{{/* Mutating webhooks run in order of name, and this one should see the others' changes. */}}
{{- define "portcullis.preflightName" -}}
zz-{{ include "portcullis.name" . }}-preflight
{{- end -}}

{{- define "portcullis.selector" -}}
app.kubernetes.io/name: portcullis
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "portcullis.labels" -}}
{{ include "portcullis.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/* Takes (list $ SUFFIX NAMESPACE); the namespace is "" for a cluster-scoped object. */}}
{{- define "portcullis.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ include "portcullis.name" $root }}{{ index . 1 }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "portcullis.labels" $root | nindent 4 }}
{{- end -}}

{{- define "portcullis.hasKeeper" -}}
{{- if or .Values.token.enabled (eq .Values.certificates.source "keeper") }}true{{ end -}}
{{- end -}}

{{/* What the server's and the keeper's pods share, up to the container. Takes (list $ COMPONENT). */}}
{{- define "portcullis.pod" -}}
{{- $root := index . 0 -}}
{{- $values := $root.Values -}}
metadata:
  labels:
    {{- include "portcullis.labels" $root | nindent 4 }}
    app.kubernetes.io/component: {{ index . 1 }}
    sidecar.istio.io/inject: "false"
    istio.io/dataplane-mode: none
    {{- with $values.podLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  annotations:
    linkerd.io/inject: disabled
    {{- if eq (index . 1) "server" }}
    # A change rolls the pods, so a configuration that does not load fails the upgrade that brings it.
    checksum/config: {{ print (include "portcullis.config" $root) $values.caBundle $values.clientCA | sha256sum | quote }}
    {{- end }}
    {{- with $values.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  priorityClassName: {{ $values.priorityClassName | default (include "portcullis.name" $root) }}
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  {{- with pick $values "nodeSelector" "tolerations" "affinity" }}
  {{- range $key, $value := . }}
  {{- with $value }}
  {{ $key }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
{{- end -}}

{{- define "portcullis.container" -}}
{{- with .Values.image -}}
image: {{ if .digest }}{{ printf "%s@%s" .repository .digest | quote }}{{ else }}{{ printf "%s:%s" .repository (.tag | default $.Chart.AppVersion) | quote }}{{ end }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}
