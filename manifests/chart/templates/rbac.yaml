{{- $name := include "portcullis.name" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "portcullis.metadata" (list . "" "") }}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles, rolebindings, clusterrolebindings]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters]
    verbs: [list]
  {{- if or (.Capabilities.APIVersions.Has "config.openshift.io/v1") (eq (dig "platform" "" (include "portcullis.config" . | fromYaml)) "openshift") }}
  - apiGroups: [config.openshift.io]
    resources: [imagedigestmirrorsets]
    verbs: [list]
  {{- end }}
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "portcullis.metadata" (list . "" "") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ $name }}}]
---
# The webhooks fail closed only while this Role and its binding exist.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
rules:
  # It creates the Lease with a PUT, which has a name. patch adds nothing to update, and tells
  # dead-rules that this create is not the usual mistake of a POST.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ $name }}}]
{{- /* One of these namespaces may be gone, and that must not fail the upgrade that declares an emergency. */}}
{{- range ternary list .Values.pullSecretNamespaces .Values.emergency }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "portcullis.metadata" (list $ "-pull-secrets" .) }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "portcullis.metadata" (list $ "-pull-secrets" .) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-pull-secrets}
subjects: [{kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ $name }}}]
{{- end }}
