{{- if include "portcullis.hasKeeper" . }}
{{- $name := include "portcullis.name" . }}
{{- $keeper := printf "%s-keeper" $name -}}
# The keeper holds the only write permissions, so that the server, which parses callers' input, has none.
apiVersion: v1
kind: ServiceAccount
{{ include "portcullis.metadata" (list . "-keeper" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "portcullis.metadata" (list . "-keeper" .Release.Namespace) }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $keeper }}], verbs: [get, create, patch]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [{{ $name }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "portcullis.metadata" (list . "-keeper" "") }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
  {{- if .Values.webhook.preflight }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "portcullis.preflightName" . }}]
    verbs: [get, patch]
  {{- end }}
{{- range $kind, $namespace := dict "Role" .Release.Namespace "ClusterRole" "" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "portcullis.metadata" (list $ "-keeper" $namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $keeper }}}
subjects: [{kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ $keeper }}}]
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "portcullis.metadata" (list . "-keeper" .Release.Namespace) }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "portcullis.selector" . | nindent 6 }}
      app.kubernetes.io/component: keeper
  template:
    {{- include "portcullis.pod" (list . "keeper") | nindent 4 }}
      serviceAccountName: {{ $keeper }}
      containers:
        - name: keeper
          {{- include "portcullis.container" . | nindent 10 }}
          args:
            - keeper
            - --namespace={{ .Release.Namespace }}
            - --secret={{ $keeper }}
            - --owner={{ $name }}
            - --registration={{ $name }}
            {{- if .Values.webhook.preflight }}
            - --preflight-registration={{ include "portcullis.preflightName" . }}
            {{- end }}
            {{- if eq .Values.certificates.source "keeper" }}
            - --dns-name={{ $name }}.{{ .Release.Namespace }}.svc
            - --lifetime={{ .Values.certificates.lifetime }}
            {{- end }}
            {{- if .Values.token.enabled }}
            - --token-generation={{ .Values.token.generation }}
            {{- else }}
            - --no-token
            {{- end }}
          resources:
            {{- toYaml .Values.keeperResources | nindent 12 }}
{{- end }}
