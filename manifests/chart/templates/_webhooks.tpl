{{/*
Takes a dict: root, name, endpoint, failurePolicy, timeout.
The keeper adds caBundle and the secret path. They are absent here so that neither an upgrade nor a
GitOps controller resets them.
*/}}
{{- define "portcullis.webhook" -}}
{{- $values := .root.Values -}}
- name: {{ .name }}.portcullis.internal
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: {{ .failurePolicy }}
  timeoutSeconds: {{ .timeout }}
  clientConfig:
    {{- if $values.webhook.url }}
    url: {{ printf "%s/%s" (trimSuffix "/" $values.webhook.url) .endpoint | quote }}
    {{- with $values.webhook.caBundle }}
    caBundle: {{ quote . }}
    {{- end }}
    {{- else }}
    service:
      namespace: {{ .root.Release.Namespace | quote }}
      name: {{ include "portcullis.name" .root }}
      port: {{ $values.webhook.port }}
      {{- if not (include "portcullis.hasKeeper" .root) }}
      path: /{{ .endpoint }}
      {{- end }}
    {{- end }}
  {{- with .namespaceSelector }}
  namespaceSelector: {{ toJson . }}
  {{- end }}
{{- end -}}

{{/* Refusing writes in an outage protects nothing if no policy may deny. */}}
{{- define "portcullis.failurePolicy" -}}
{{- if eq (toString (dig "maxMode" "enforce" (include "portcullis.config" . | fromYaml))) "enforce" -}}
{{ .Values.webhook.failurePolicy | default "Fail" }}
{{- else -}}
Ignore
{{- end -}}
{{- end -}}

{{/* Takes (list GROUP VERSION RESOURCES OPERATIONS). */}}
{{- define "portcullis.rules" -}}
{{- $rule := dict "apiGroups" (list (index . 0)) "apiVersions" (list (index . 1)) "scope" "*" -}}
{{- list (merge $rule (dict "resources" (index . 2) "operations" (index . 3))) | toJson -}}
{{- end -}}

{{- define "portcullis.rbacRules" -}}
{{- include "portcullis.rules" (list "rbac.authorization.k8s.io" "v1" (list "roles" "clusterroles" "rolebindings" "clusterrolebindings") .) -}}
{{- end -}}

{{- define "portcullis.hostedClusterRules" -}}
{{- include "portcullis.rules" (list "hypershift.openshift.io" "v1beta1" (list "hostedclusters") .) -}}
{{- end -}}

{{/* Takes (list NAME EXPRESSION). */}}
{{- define "portcullis.condition" -}}
- name: {{ index . 0 }}
  expression: |-
    {{- index . 1 | nindent 4 }}
{{- end -}}

{{- define "portcullis.registrationAnnotations" -}}
# Argo CD registers the webhooks only once the server is healthy, but opens them without waiting.
argocd.argoproj.io/sync-wave: {{ ternary "-1" "1" .Values.emergency | quote }}
{{- if eq .Values.certificates.source "cert-manager" }}
cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "portcullis.name" . }}
{{- else if eq .Values.certificates.source "openshift" }}
service.beta.openshift.io/inject-cabundle: "true"
{{- end }}
{{- end -}}
