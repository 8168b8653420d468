{{- if eq .Values.certificates.source "cert-manager" }}
{{- $name := include "portcullis.name" . }}
{{- if not .Values.certificates.issuerRef -}}
# A long-lived CA that keeps its key, so that a renewed certificate needs no new trust.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "portcullis.metadata" (list . "-self-signed" .Release.Namespace) }}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "portcullis.metadata" (list . "-ca" .Release.Namespace) }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  duration: {{ .Values.certificates.lifetime }}
  privateKey: {algorithm: ECDSA}
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "name" $name) | toJson }}
{{- end }}
