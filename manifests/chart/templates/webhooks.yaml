{{- /*
Each kind of object has a pair of webhooks: one that fails open, and one that fails closed. At first
the open one takes every write, and the closed one has no rules. Arming gives the closed one its rules,
and has the open one leave those writes to it, so that a write is sent to exactly one of them.

The keeper arms them, from the annotation, once the server has answered. Arming only adds fields, so
an upgrade or a GitOps controller finds nothing to reset. Without a keeper they are rendered armed.

Do not rename a webhook: it would lose its caBundle and path until the keeper's next look.
*/}}
{{- $keeperArms := and (include "portcullis.hasKeeper" .) (not .Values.webhook.url) }}
{{- $failurePolicy := include "portcullis.failurePolicy" . }}
{{- $short := .Values.webhook.timeoutSeconds }}
{{- $long := .Values.webhook.hostedClusterTimeoutSeconds }}
{{- /* Where nothing fails closed the keeper does not arm, so the open webhook may take every write for good. */}}
{{- $openTimeout := ternary 2 $short (or .Values.emergency (eq $failurePolicy "Fail")) }}
{{- $open := dict "root" . "endpoint" "validate" "failurePolicy" "Ignore" "namespaceSelector" .Values.webhook.namespaceSelector }}
{{- $closed := merge (dict "failurePolicy" $failurePolicy) (omit $open "failurePolicy") }}
{{- $needsReview := list "needs-review" (include "portcullis.cel.needsReview" .) }}
{{- $usesGatedField := list "uses-a-gated-field" (include "portcullis.cel.usesGatedField" .) }}
{{- $pairs := list
  (dict "open" "rbac-deletes" "openTimeout" $openTimeout "openRules" (include "portcullis.rbacRules" (list "CREATE" "UPDATE" "DELETE"))
    "closed" "rbac" "closedTimeout" $short "closedRules" (include "portcullis.rbacRules" (list "CREATE" "UPDATE"))
    "condition" $needsReview "failsClosed" (include "portcullis.cel.rbacFailsClosed" .))
  (dict "open" "hostedcluster-updates" "openTimeout" $long "openRules" (include "portcullis.hostedClusterRules" (list "CREATE" "UPDATE"))
    "closed" "hostedclusters" "closedTimeout" $long "closedRules" (include "portcullis.hostedClusterRules" (list "CREATE"))
    "condition" $usesGatedField "failsClosed" (include "portcullis.cel.hostedClusterFailsClosed" .)) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "portcullis.metadata" (list . "" "") }}
  annotations:
    {{- include "portcullis.registrationAnnotations" . | nindent 4 }}
    {{- if $keeperArms }}
    {{- $arming := list }}
    {{- range $pairs }}
    {{- $condition := dict "name" "fails-open" "expression" (printf "!(%s)" .failsClosed) }}
    {{- $arming = append $arming (dict "name" (printf "%s.portcullis.internal" .open) "matchConditions" (list $condition)) }}
    {{- $arming = append $arming (dict "name" (printf "%s.portcullis.internal" .closed) "rules" (fromJsonArray .closedRules)) }}
    {{- end }}
    portcullis.internal/arming: |-
      {{- toRawJson $arming | nindent 6 }}
    {{- end }}
webhooks:
  {{- range $pairs }}
  {{- include "portcullis.webhook" (merge (dict "name" .open "timeout" .openTimeout) $open) | nindent 2 }}
    rules: {{ .openRules }}
    matchConditions:
      {{- include "portcullis.condition" .condition | nindent 6 }}
      {{- if not $keeperArms }}
      {{- include "portcullis.condition" (list "fails-open" (printf "!(%s)" .failsClosed)) | nindent 6 }}
      {{- end }}
  {{- include "portcullis.webhook" (merge (dict "name" .closed "timeout" .closedTimeout) $closed) | nindent 2 }}
    {{- if not $keeperArms }}
    rules: {{ .closedRules }}
    {{- end }}
    matchConditions:
      {{- include "portcullis.condition" .condition | nindent 6 }}
      {{- include "portcullis.condition" (list "fails-closed" .failsClosed) | nindent 6 }}
  {{- end }}
  {{- include "portcullis.webhook" (merge (dict "name" "crds" "timeout" 2) $open) | nindent 2 }}
    rules: {{ include "portcullis.rules" (list "apiextensions.k8s.io" "v1" (list "customresourcedefinitions") (list "CREATE")) }}
  {{- if and $keeperArms (eq $failurePolicy "Fail") }}
  # Matches only the dry run by which the keeper learns whether the API server can reach the server.
  {{- $ownNamespace := dict "matchLabels" (dict "kubernetes.io/metadata.name" .Release.Namespace) }}
  {{- include "portcullis.webhook" (merge (dict "name" "probe" "timeout" $short "namespaceSelector" $ownNamespace) (omit $closed "namespaceSelector")) | nindent 2 }}
    rules: {{ include "portcullis.rules" (list "" "v1" (list "serviceaccounts") (list "UPDATE")) }}
    objectSelector: {matchLabels: {portcullis.internal/probe: "true"}}
  {{- end }}
{{- if .Values.webhook.preflight }}
---
# It never patches. It is mutating only to be called before the API server's own escalation check.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "portcullis.preflightName" . }}
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
  annotations:
    {{- include "portcullis.registrationAnnotations" . | nindent 4 }}
webhooks:
  {{- include "portcullis.webhook" (merge (dict "endpoint" "preflight" "name" "preflight" "timeout" 2) $open) | nindent 2 }}
    rules: {{ include "portcullis.rbacRules" (list "CREATE" "UPDATE") }}
    matchConditions:
      {{- include "portcullis.condition" $needsReview | nindent 6 }}
      {{- include "portcullis.condition" (list "may-not-escalate" (include "portcullis.cel.mayNotEscalate" .)) | nindent 6 }}
{{- end }}
