{{/*
The CEL that the API server evaluates to choose a webhook. Each takes the chart's root.

An expression that costs more than 1,000,000 is an error, which refuses the write even while
Portcullis is up. An authorizer check costs 350,000, so no path through an expression has more than
two checks, or one check and 650,000 of other work.
*/}}

{{/* Writes that no webhook sees. An API server that cannot restore a bootstrap role exits. */}}
{{- define "portcullis.cel.needsReview" -}}
!(request.userInfo.username in {{ (include "portcullis.tables" . | fromYaml).reconcilers.kubernetes | toJson }}) &&
(request.operation != 'UPDATE' ||
  object.?rules != oldObject.?rules || object.?subjects != oldObject.?subjects ||
  object.?roleRef != oldObject.?roleRef || object.?aggregationRule != oldObject.?aggregationRule ||
  object.metadata.?labels != oldObject.metadata.?labels ||
  object.metadata.?annotations != oldObject.metadata.?annotations)
{{- end -}}

{{/* The RBAC writes that are refused while Portcullis is down. */}}
{{- define "portcullis.cel.rbacFailsClosed" -}}
request.operation != 'DELETE' &&
!(({{ include "portcullis.cel.looksLikeInstaller" . | nindent 4 }})
  ? authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')
      .name('{{ include "portcullis.name" . }}').check('delete').allowed()
  : {{ include "portcullis.cel.grantsNothingNew" . | indent 4 | trim }})
{{- if not .Values.webhook.url }} &&
{{ include "portcullis.cel.isInstalled" . }}
{{- end }}
{{- end -}}

{{/*
A platform's reconciler, or a write to the chart's own RBAC. Anyone can choose a name, so this counts
only for a requester who could delete the registration anyway. People use system:admin too, so it
counts only for the objects that OpenShift marks as its own.
*/}}
{{- define "portcullis.cel.looksLikeInstaller" -}}
{{- $name := include "portcullis.name" . -}}
{{- $reconcilers := list -}}
{{- range omit (include "portcullis.tables" . | fromYaml).reconcilers "kubernetes" -}}
{{- $reconcilers = concat $reconcilers . -}}
{{- end -}}
{{- range (include "portcullis.configForConditions" . | fromYaml).platforms -}}
{{- $reconcilers = concat $reconcilers (.reconcilers | default list) -}}
{{- end -}}
{{- $subjects := list list -}}
{{- range list $name (printf "%s-keeper" $name) -}}
{{- $subjects = append $subjects (list (dict "kind" "ServiceAccount" "namespace" $.Release.Namespace "name" .)) -}}
{{- end -}}
request.userInfo.username in {{ uniq $reconcilers | toJson }} ||
request.userInfo.username == 'system:admin' &&
  ['rbac.authorization.kubernetes.io/autoupdate', 'include.release.openshift.io/ibm-cloud-managed']
    .exists(key, key in object.metadata.?annotations.orValue({})) ||
request.?name.orValue('') in ['{{ $name }}', '{{ $name }}-keeper', '{{ $name }}-pull-secrets'] &&
  object.?subjects.orValue([]) in {{ toJson $subjects }}
{{- end -}}

{{/*
The server's Role goes as soon as its namespace starts to be deleted, however long the rest takes,
and whether or not any pod is left to clean up.
*/}}
{{- define "portcullis.cel.isInstalled" -}}
{{- $name := include "portcullis.name" . -}}
authorizer.serviceAccount('{{ .Release.Namespace }}', '{{ $name }}').group('coordination.k8s.io').resource('leases')
  .namespace('{{ .Release.Namespace }}').name('{{ $name }}').check('update').allowed()
{{- end -}}

{{/*
An update whose every subject or rule was there before, or is part of a rule that was. A ClusterRole's
labels and selectors grant through aggregation, so they must stay as they are.
*/}}
{{- define "portcullis.cel.grantsNothingNew" -}}
request.operation == 'UPDATE' &&
(request.kind.kind != 'ClusterRole' ||
  object.metadata.?labels == oldObject.metadata.?labels && object.?aggregationRule == oldObject.?aggregationRule) &&
[object.?rules.orValue(object.?subjects.orValue([]))].all(now,
[oldObject.?rules.orValue(oldObject.?subjects.orValue([]))].all(was,
  now == was || (size(now) <= 1000 && size(now) * size(was) <= 100000
    ? {{ include "portcullis.cel.withinAnyEntry" . | indent 6 | trim }}
    : {{ include "portcullis.cel.withinAlignedEntry" . | indent 6 | trim }})))
{{- end -}}

{{/* For short lists: compares each entry of `now` with each entry of `was`. */}}
{{- define "portcullis.cel.withinAnyEntry" -}}
[now.filter(entry, !(entry in was))].all(changed, size(changed) == 0 ||
  has(object.rules) && size(was) > 0 && size(was) <= 1000 &&
  changed.map(rule, {{ include "portcullis.cel.weight" "rule" }}).sum() *
    was.map(rule, {{ include "portcullis.cel.weight" "rule" }}).sum() <= 350000 &&
  changed.all(rule, was.exists(old,
    {{- include "portcullis.cel.oldCoversRule" . | nindent 4 }})))
{{- end -}}

{{/*
For long lists, in one pass: entries were cut out in one place, or up to 16 rules were narrowed where
they stand. CEL has no indexed loop in Kubernetes 1.30, so an index is the sum of two literals.
*/}}
{{- define "portcullis.cel.withinAlignedEntry" -}}
size(now) <= size(was) && size(now) <= 8192 &&
[size(was) - size(now)].all(cut,
[{{ untilStep 0 8192 128 | toJson }}.filter(high, high < size(now)).map(high,
  {{ until 128 | toJson }}.filter(low, high + low < size(now) &&
    now[high + low] != was[high + low] && now[high + low] != was[high + low + cut]))].all(changed,
  changed.map(lows, size(lows)).sum() <= (has(object.rules) ? 16 : 0) &&
  {{ until 64 | toJson }}.all(block, block >= size(changed) || changed[block].all(low,
    [now[block * 128 + low]].all(rule, [was[block * 128 + low]].all(old,
      ({{ include "portcullis.cel.weight" "rule" }}) *
        ({{ include "portcullis.cel.weight" "old" }}) <= 10000 &&
      {{- include "portcullis.cel.oldCoversRule" . | nindent 6 }}))))))
{{- end -}}

{{/* Takes a rule's variable. Comparing two rules costs less than the product of their weights. */}}
{{- define "portcullis.cel.weight" -}}
10{{ range list "verbs" "apiGroups" "resources" "resourceNames" "nonResourceURLs" }} + size({{ $ }}.?{{ . }}.orValue([])){{ end }}
{{- end -}}

{{- define "portcullis.cel.oldCoversRule" -}}
{{- range list "resources" "apiGroups" "verbs" "nonResourceURLs" -}}
(!has(rule.{{ . }}) || has(old.{{ . }}) && (sets.contains(old.{{ . }}, rule.{{ . }}) || '*' in old.{{ . }})) &&
{{ end -}}
(!has(old.resourceNames) || has(rule.resourceNames) && sets.contains(old.resourceNames, rule.resourceNames))
{{- end -}}

{{/* The API server makes its escalation check only for these writers, so only they need /preflight. */}}
{{- define "portcullis.cel.mayNotEscalate" -}}
!('system:masters' in request.userInfo.?groups.orValue([])) &&
!(has(object.roleRef)
  ? authorizer.group('rbac.authorization.k8s.io').resource(object.roleRef.kind == 'Role' ? 'roles' : 'clusterroles')
      .namespace(request.?namespace.orValue('')).name(object.roleRef.name).check('bind')
  : authorizer.group('rbac.authorization.k8s.io').resource(request.resource.resource)
      .namespace(request.?namespace.orValue('')).check('escalate')).allowed()
{{- end -}}

{{- define "portcullis.cel.usesGatedField" -}}
{{- $fields := (include "portcullis.tables" . | fromYaml).gatedFields -}}
{{- range dig "policies" "cpo-capabilities" "capabilities" list (include "portcullis.configForConditions" . | fromYaml) -}}
{{- $fields = append $fields (required "config: each of cpo-capabilities' capabilities needs a field" .field) -}}
{{- end -}}
{{- $tests := list -}}
{{- range uniq $fields -}}
{{- $path := "each" -}}
{{- range splitList "." . }}{{ $path = printf "%s[?%s]" $path (toJson .) }}{{ end -}}
{{- $tests = append $tests (printf "%s.hasValue()" $path) -}}
{{- end -}}
[object, oldObject].exists(each, each != null && ({{ join " || " $tests }}))
{{- end -}}

{{- define "portcullis.cel.hostedClusterFailsClosed" -}}
request.operation == 'CREATE'
{{- if not .Values.webhook.url }} &&
{{ include "portcullis.cel.isInstalled" . }}
{{- end }}
{{- end -}}
