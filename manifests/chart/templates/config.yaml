{{- $config := deepCopy .Values.config }}
{{- if and .Values.emergency (eq (toString ($config.maxMode | default "enforce")) "enforce") (ne (toString $config.maxMode) "false") }}
{{- $_ := set $config "maxMode" "warn" }}
{{- end }}
{{- if .Values.caBundle }}
{{- $config = mergeOverwrite $config (dict "registries" (dict "caFile" "/etc/portcullis/config/registry-ca.pem")) }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
data:
  config.yaml: |
    {{- toYaml $config | nindent 4 }}
  {{- with .Values.caBundle }}
  registry-ca.pem: {{ quote . }}
  {{- end }}
  {{- with .Values.clientCA }}
  client-ca.pem: {{ quote . }}
  {{- end }}
