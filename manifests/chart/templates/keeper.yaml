{{- if include "portcullis.hasKeeper" . }}
{{- $name := include "portcullis.name" . }}
{{- $keeper := printf "%s-keeper" $name -}}
# The keeper holds the write permissions, so that the server, which parses callers' input, has only its Lease.
apiVersion: v1
kind: ServiceAccount
{{ include "portcullis.metadata" (list . "-keeper" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "portcullis.metadata" (list . "-keeper" .Release.Namespace) }}
rules:
  # Under OwnerReferencesPermissionEnforcement, setting an object's owner takes delete, here and below.
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $keeper }}], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ $keeper }}], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [{{ $name }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "portcullis.metadata" (list . "-keeper" "") }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch, delete]
  {{- if .Values.webhook.preflight }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "portcullis.preflightName" . }}]
    verbs: [get, patch, delete]
  {{- end }}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{ quote .Release.Namespace }}], verbs: [get]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    resourceNames: [{{ $name }}, {{ $keeper }}]
    verbs: [get, patch, delete]
  {{- if .Values.pullSecretNamespaces }}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    resourceNames: [{{ $name }}-pull-secrets]
    verbs: [get, patch, delete]
  {{- end }}
  {{- if not .Values.priorityClassName }}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], resourceNames: [{{ $name }}], verbs: [get, patch, delete]}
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
            - --service-account={{ $keeper }}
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
            - --token-lifetime={{ .Values.token.lifetime | default "1h" }}
            {{- else }}
            - --no-token
            {{- end }}
            {{- range $resource := list "clusterroles" "clusterrolebindings" }}
            {{- range list $name $keeper }}
            - --dependent=/apis/rbac.authorization.k8s.io/v1/{{ $resource }}/{{ . }}
            {{- end }}
            {{- end }}
            {{- range $namespace := .Values.pullSecretNamespaces }}
            {{- range list "roles" "rolebindings" }}
            - --dependent=/apis/rbac.authorization.k8s.io/v1/namespaces/{{ $namespace }}/{{ . }}/{{ $name }}-pull-secrets
            {{- end }}
            {{- end }}
            {{- if not .Values.priorityClassName }}
            - --dependent=/apis/scheduling.k8s.io/v1/priorityclasses/{{ $name }}
            {{- end }}
          resources:
            {{- toYaml .Values.keeperResources | nindent 12 }}
{{- end }}
