{{- $extraLabels := "" }}
{{- with .Values.monitoring.labels }}{{ $extraLabels = toYaml . | nindent 4 }}{{ end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}{{ $extraLabels }}
spec:
  # The alerts expect job="portcullis", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "portcullis.selector" . | nindent 6 }}
  endpoints: [{port: metrics, interval: 30s}]
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}{{ $extraLabels }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "portcullis.metadata" (list . "-dashboard" .Release.Namespace) }}
    grafana_dashboard: "1"
data:
  portcullis.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
