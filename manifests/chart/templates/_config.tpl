{{- define "portcullis.tables" -}}
{{- .Files.Get "files/tables.yaml" -}}
{{- end -}}

{{/* Takes (list INTO FRAGMENT), and changes INTO: mappings merge, lists join, and other values replace. */}}
{{- define "portcullis.addFragment" -}}
{{- $into := index . 0 -}}
{{- range $key, $value := index . 1 -}}
{{- $old := get $into $key -}}
{{- if and (kindIs "map" $old) (kindIs "map" $value) -}}
{{- include "portcullis.addFragment" (list $old $value) -}}
{{- else if and (kindIs "slice" $old) (kindIs "slice" $value) -}}
{{- $_ := set $into $key (concat $old $value) -}}
{{- else -}}
{{- $_ := set $into $key $value -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes (list WHAT NAME KNOWN). */}}
{{- define "portcullis.requireKnown" -}}
{{- if not (has (index . 1) (index . 2)) -}}
{{- fail (printf "config: unknown %s %q; expected one of: %s" (index . 0) (index . 1) (join ", " (index . 2))) -}}
{{- end -}}
{{- end -}}

{{/* Takes (list $ CONFIG). A server that meets an unknown name does not start. */}}
{{- define "portcullis.checkNames" -}}
{{- $config := index . 1 -}}
{{- $tables := include "portcullis.tables" (index . 0) | fromYaml -}}
{{- $policies := concat (index . 0).Values.customPolicies $tables.policies -}}
{{- range $name, $_ := $config.policies -}}
{{- include "portcullis.requireKnown" (list "policy" $name $policies) -}}
{{- end -}}
{{- range $config.exemptions -}}
{{- include "portcullis.requireKnown" (list "policy" .policy $policies) -}}
{{- end -}}
{{- $platforms := keys $tables.reconcilers ($config.platforms | default dict) | uniq | sortAlpha -}}
{{- include "portcullis.requireKnown" (list "platform" ($config.platform | default "auto") (prepend $platforms "auto")) -}}
{{- end -}}

{{/* The configuration that the server gets. Whatever else depends on the configuration reads this. */}}
{{- define "portcullis.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- range .Values.configFragments -}}
{{- include "portcullis.addFragment" (list $config (deepCopy (. | default dict))) -}}
{{- end -}}
{{- if not .Values.emergency -}}
{{- include "portcullis.checkNames" (list . $config) -}}
{{- else if eq (toString (dig "maxMode" "enforce" $config)) "enforce" -}}
{{- /* Running pods reload this, even if no new pod can start. */ -}}
{{- $_ := set $config "maxMode" "warn" -}}
{{- end -}}
{{- if .Values.caBundle -}}
{{- $config = mergeOverwrite $config (dict "registries" (dict "caFile" "/etc/portcullis/config/registry-ca.pem")) -}}
{{- end -}}
{{- toYaml $config -}}
{{- end -}}

{{/* What the match conditions are built from. No slip in the configuration may fail an emergency. */}}
{{- define "portcullis.configForConditions" -}}
{{- if not .Values.emergency }}{{ include "portcullis.config" . }}{{ end -}}
{{- end -}}
