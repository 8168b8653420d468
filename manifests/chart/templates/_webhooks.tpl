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
  failurePolicy: {{ ternary "Ignore" .failurePolicy $values.emergency }}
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
{{- end -}}

{{/* Takes (list $ OPERATIONS). What these skip goes through even while Portcullis is down. */}}
{{- define "portcullis.rbacMatch" -}}
{{- $root := index . 0 -}}
{{- $name := include "portcullis.name" $root -}}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    apiVersions: [v1]
    resources: [roles, clusterroles, rolebindings, clusterrolebindings]
    operations: [{{ index . 1 }}]
matchConditions:
  - name: not-the-control-plane
    expression: >-
      !(request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager',
      'system:serviceaccount:kube-system:clusterrole-aggregation-controller'])
  - name: more-than-finalizers-or-owners
    expression: >-
      request.operation != 'UPDATE' ||
      object.?rules != oldObject.?rules || object.?subjects != oldObject.?subjects ||
      object.?roleRef != oldObject.?roleRef || object.?aggregationRule != oldObject.?aggregationRule ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations
  # Portcullis's own RBAC, and a platform's reconcilers. Both only for a requester who could delete
  # this registration anyway, so that nobody gets past by choosing a name.
  - name: not-an-installer
    expression: >-
      !((request.?name.orValue('') in ['{{ $name }}', '{{ $name }}-keeper', '{{ $name }}-pull-secrets'] ||
      request.userInfo.username in ['system:addon-manager',
      'system:serviceaccount:openshift-cluster-version:default',
      'system:serviceaccount:openshift-cluster-version:cluster-version-operator',
      'system:serviceaccount:openshift-apiserver:openshift-apiserver-sa']) &&
      authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')
      .name('{{ $name }}').check('delete').allowed())
{{- end -}}

{{/* Takes (list $ OPERATION VARIABLES): matches if one of the variables has a gated field. */}}
{{- define "portcullis.hostedClusterMatch" -}}
{{- $fields := list "spec.platform.gcp.resourceTags" "spec.kubeAPIServerDNSName" -}}
{{- range dig "policies" "cpo-capabilities" "capabilities" list (index . 0).Values.config -}}
{{- $fields = append $fields .field -}}
{{- end -}}
{{- $tests := list -}}
{{- range $variable := index . 2 -}}
{{- range uniq $fields -}}
{{- $tests = append $tests (printf "%s.?%s.hasValue()" $variable (replace "." ".?" .)) -}}
{{- end -}}
{{- end -}}
rules:
  - apiGroups: [hypershift.openshift.io]
    apiVersions: [v1beta1]
    resources: [hostedclusters]
    operations: [{{ index . 1 }}]
matchConditions:
  - name: uses-a-gated-field
    expression: >-
      {{- join " ||\n" $tests | nindent 6 }}
{{- end -}}

{{- define "portcullis.registrationAnnotations" -}}
annotations:
  # Argo CD registers the webhooks only once the server is healthy, but opens them without waiting.
  argocd.argoproj.io/sync-wave: {{ ternary "-1" "1" .Values.emergency | quote }}
  {{- if eq .Values.certificates.source "cert-manager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "portcullis.name" . }}
  {{- else if eq .Values.certificates.source "openshift" }}
  service.beta.openshift.io/inject-cabundle: "true"
  {{- end }}
{{- end -}}
