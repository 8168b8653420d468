{{- $short := .Values.webhook.timeoutSeconds }}
{{- $long := .Values.webhook.hostedClusterTimeoutSeconds }}
{{- $validate := dict "root" . "endpoint" "validate" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "portcullis.metadata" (list . "" "") }}
  {{- include "portcullis.registrationAnnotations" . | nindent 2 }}
webhooks:
  {{- include "portcullis.webhook" (merge (dict "name" "rbac" "failurePolicy" "Fail" "timeout" $short) $validate) | nindent 2 }}
    {{- include "portcullis.rbacMatch" (list . "CREATE, UPDATE") | nindent 4 }}
  {{- include "portcullis.webhook" (merge (dict "name" "rbac-deletes" "failurePolicy" "Ignore" "timeout" 2) $validate) | nindent 2 }}
    {{- include "portcullis.rbacMatch" (list . "DELETE") | nindent 4 }}
  {{- include "portcullis.webhook" (merge (dict "name" "crds" "failurePolicy" "Ignore" "timeout" 2) $validate) | nindent 2 }}
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE]
  {{- include "portcullis.webhook" (merge (dict "name" "hostedclusters" "failurePolicy" "Fail" "timeout" $long) $validate) | nindent 2 }}
    {{- include "portcullis.hostedClusterMatch" (list . "CREATE" (list "object")) | nindent 4 }}
  {{- include "portcullis.webhook" (merge (dict "name" "hostedcluster-updates" "failurePolicy" "Ignore" "timeout" $long) $validate) | nindent 2 }}
    {{- include "portcullis.hostedClusterMatch" (list . "UPDATE" (list "object" "oldObject")) | nindent 4 }}
{{- if .Values.webhook.preflight }}
---
# It never patches. It is mutating only to be called before the API server's own escalation check.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "portcullis.preflightName" . }}
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
  {{- include "portcullis.registrationAnnotations" . | nindent 2 }}
webhooks:
  {{- include "portcullis.webhook" (dict "root" . "endpoint" "preflight" "name" "preflight" "failurePolicy" "Ignore" "timeout" 2) | nindent 2 }}
    {{- include "portcullis.rbacMatch" (list . "CREATE, UPDATE") | nindent 4 }}
      - name: not-a-superuser
        expression: "!('system:masters' in request.userInfo.?groups.orValue([]))"
{{- end }}
