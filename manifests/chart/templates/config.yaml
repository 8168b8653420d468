apiVersion: v1
kind: ConfigMap
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
data:
  config.yaml: |
    {{- include "portcullis.config" . | nindent 4 }}
  {{- with .Values.caBundle }}
  registry-ca.pem: {{ quote . }}
  {{- end }}
  {{- with .Values.clientCA }}
  client-ca.pem: {{ quote . }}
  {{- end }}
