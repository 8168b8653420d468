{{- $name := include "portcullis.name" . -}}
apiVersion: apps/v1
kind: Deployment
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "portcullis.selector" . | nindent 6 }}
      app.kubernetes.io/component: server
  template:
    {{- include "portcullis.pod" (list . "server") | nindent 4 }}
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "portcullis.selector" $ | nindent 14 }}
              app.kubernetes.io/component: server
        {{- end }}
      containers:
        - name: server
          {{- include "portcullis.container" . | nindent 10 }}
          args:
            - serve
            - --listen=:8443
            - --metrics-listen=:9090
            - --config=/etc/portcullis/config/config.yaml
            - --tls-cert=/etc/portcullis/tls/tls.crt
            - --tls-key=/etc/portcullis/tls/tls.key
            {{- if .Values.token.enabled }}
            - --token-file=/etc/portcullis/token/token
            {{- end }}
            {{- if .Values.clientCA }}
            - --client-ca=/etc/portcullis/config/client-ca.pem
            {{- end }}
            {{- if .Values.emergency }}
            - --emergency
            {{- end }}
            - --lease={{ .Release.Namespace }}/{{ $name }}
            - --advertise=$(POD_IP):8443
            - --threads={{ .Values.threads }}
            - --audit-interval={{ .Values.auditInterval }}
            - --shutdown-delay=10s
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- with .Values.proxy.httpsProxy }}
            - {name: HTTPS_PROXY, value: {{ quote . }}}
            - {name: NO_PROXY, value: {{ quote $.Values.proxy.noProxy }}}
            {{- end }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/portcullis/config, readOnly: true}
            - {name: tls, mountPath: /etc/portcullis/tls, readOnly: true}
            {{- if .Values.token.enabled }}
            - {name: token, mountPath: /etc/portcullis/token, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tls
          secret:
            secretName: {{ $name }}{{ if eq .Values.certificates.source "keeper" }}-keeper{{ else }}-tls{{ end }}
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        {{- if .Values.token.enabled }}
        - name: token
          secret:
            secretName: {{ $name }}-keeper
            items: [{key: token, path: token}]
        {{- end }}
---
apiVersion: v1
kind: Service
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
  {{- if eq .Values.certificates.source "openshift" }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: {{ $name }}-tls
  {{- end }}
spec:
  selector:
    {{- include "portcullis.selector" . | nindent 4 }}
    app.kubernetes.io/component: server
  ports:
    - {name: https, port: {{ .Values.webhook.port }}, targetPort: https}
    - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "portcullis.selector" . | nindent 6 }}
      app.kubernetes.io/component: server
{{- if not .Values.priorityClassName }}
---
# Not system-cluster-critical, which GKE refuses outside kube-system without a quota.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "portcullis.metadata" (list . "" "") }}
value: 1000000000
description: RBAC writes fail while Portcullis is not running.
{{- end }}
{{- $hasPeers := or .Values.networkPolicy.apiServerCIDRs .Values.networkPolicy.from }}
{{- /* Without peers it cannot be written, and that must not fail the upgrade that declares an emergency. */}}
{{- if and .Values.networkPolicy.enabled (or $hasPeers (not .Values.emergency)) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "portcullis.metadata" (list . "" .Release.Namespace) }}
spec:
  podSelector:
    matchLabels:
      {{- include "portcullis.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
    - ports: [{port: https}]
      from:
        # Replicas relay reviews to the one that holds the Lease.
        - podSelector:
            matchLabels:
              {{- include "portcullis.selector" . | nindent 14 }}
              app.kubernetes.io/component: server
        {{- range .Values.networkPolicy.apiServerCIDRs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
        {{- range .Values.networkPolicy.from }}
        - {{ toJson . }}
        {{- end }}
        {{- if not $hasPeers }}
        {{- fail "networkPolicy.apiServerCIDRs or networkPolicy.from must say where the API server calls from" }}
        {{- end }}
{{- end }}
