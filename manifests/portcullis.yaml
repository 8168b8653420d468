# Rendered from manifests/chart by scripts/render-manifests. Set the image before applying it.
apiVersion: v1
kind: Namespace
metadata:
  name: portcullis
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# Source: portcullis/templates/server.yaml
# Not system-cluster-critical, which GKE refuses outside kube-system without a quota.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
value: 1000000000
description: RBAC writes fail while Portcullis is not running.

---
# Source: portcullis/templates/server.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: portcullis
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: portcullis
      app.kubernetes.io/instance: "portcullis"
      app.kubernetes.io/component: server
---
# Source: portcullis/templates/keeper.yaml
# The keeper holds the only write permissions, so that the server, which parses callers' input, has none.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: portcullis-keeper
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
---
# Source: portcullis/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: portcullis
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
---
# Source: portcullis/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: portcullis
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    policies:
      platform-rules:
        mode: warn

---
# Source: portcullis/templates/keeper.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-keeper
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [zz-portcullis-preflight]
    verbs: [get, patch]
---
# Source: portcullis/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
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
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# Source: portcullis/templates/keeper.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: portcullis-keeper
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portcullis-keeper}
subjects: [{kind: ServiceAccount, namespace: "portcullis", name: portcullis-keeper}]
---
# Source: portcullis/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portcullis}
subjects: [{kind: ServiceAccount, namespace: "portcullis", name: portcullis}]

---
# Source: portcullis/templates/keeper.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portcullis-keeper
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [portcullis-keeper], verbs: [get, create, patch]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [portcullis], verbs: [get]}
---
# Source: portcullis/templates/keeper.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portcullis-keeper
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis-keeper}
subjects: [{kind: ServiceAccount, namespace: "portcullis", name: portcullis-keeper}]
---
# Source: portcullis/templates/server.yaml
apiVersion: v1
kind: Service
metadata:
  name: portcullis
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/component: server
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 9090, targetPort: metrics}
---
# Source: portcullis/templates/keeper.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portcullis-keeper
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: portcullis
      app.kubernetes.io/instance: "portcullis"
      app.kubernetes.io/component: keeper
  template:
    metadata:
      labels:
        app.kubernetes.io/name: portcullis
        app.kubernetes.io/instance: "portcullis"
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/component: keeper
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
      annotations:
        linkerd.io/inject: disabled
    spec:
      priorityClassName: portcullis
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      serviceAccountName: portcullis-keeper
      containers:
        - name: keeper
          image: "localhost/portcullis:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - keeper
            - --namespace=portcullis
            - --secret=portcullis-keeper
            - --owner=portcullis
            - --registration=portcullis
            - --preflight-registration=zz-portcullis-preflight
            - --dns-name=portcullis.portcullis.svc
            - --lifetime=8760h
            - --token-generation=1
          resources:
            limits:
              memory: 64Mi
            requests:
              cpu: 5m
              memory: 24Mi

---
# Source: portcullis/templates/server.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portcullis
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: portcullis
      app.kubernetes.io/instance: "portcullis"
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: portcullis
        app.kubernetes.io/instance: "portcullis"
        app.kubernetes.io/version: "0.1.0"
        app.kubernetes.io/component: server
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
      annotations:
        linkerd.io/inject: disabled
        # A change rolls the pods, so a configuration that does not load fails the upgrade that brings it.
        checksum/config: "d47e868924531fb62df6d7466a06354d2b63d9723a039b862b43e9fa41531955"
    spec:
      priorityClassName: portcullis
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      serviceAccountName: portcullis
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: portcullis
              app.kubernetes.io/instance: "portcullis"
              app.kubernetes.io/component: server
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: portcullis
              app.kubernetes.io/instance: "portcullis"
              app.kubernetes.io/component: server
      containers:
        - name: server
          image: "localhost/portcullis:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - serve
            - --listen=:8443
            - --metrics-listen=:9090
            - --config=/etc/portcullis/config/config.yaml
            - --tls-cert=/etc/portcullis/tls/tls.crt
            - --tls-key=/etc/portcullis/tls/tls.key
            - --token-file=/etc/portcullis/token/token
            - --threads=2
            - --audit-interval=1m
            - --shutdown-delay=10s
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
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 64Mi
          volumeMounts:
            - {name: config, mountPath: /etc/portcullis/config, readOnly: true}
            - {name: tls, mountPath: /etc/portcullis/tls, readOnly: true}
            - {name: token, mountPath: /etc/portcullis/token, readOnly: true}
      volumes:
        - name: config
          configMap: {name: portcullis}
        - name: tls
          secret:
            secretName: portcullis-keeper
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        - name: token
          secret:
            secretName: portcullis-keeper
            items: [{key: token, path: token}]
---
# Source: portcullis/templates/webhooks.yaml
# It never patches. It is mutating only to be called before the API server's own escalation check.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zz-portcullis-preflight
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Argo CD registers the webhooks only once the server is healthy, but opens them without waiting.
    argocd.argoproj.io/sync-wave: "1"
webhooks:
  - name: preflight.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        namespace: "portcullis"
        name: portcullis
        port: 443
    rules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [roles, clusterroles, rolebindings, clusterrolebindings]
        operations: [CREATE, UPDATE]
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
          !((request.?name.orValue('') in ['portcullis', 'portcullis-keeper', 'portcullis-pull-secrets'] ||
          request.userInfo.username in ['system:addon-manager',
          'system:serviceaccount:openshift-cluster-version:default',
          'system:serviceaccount:openshift-cluster-version:cluster-version-operator',
          'system:serviceaccount:openshift-apiserver:openshift-apiserver-sa']) &&
          authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')
          .name('portcullis').check('delete').allowed())
      - name: not-a-superuser
        expression: "!('system:masters' in request.userInfo.?groups.orValue([]))"

---
# Source: portcullis/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Argo CD registers the webhooks only once the server is healthy, but opens them without waiting.
    argocd.argoproj.io/sync-wave: "1"
webhooks:
  - name: rbac.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "portcullis"
        name: portcullis
        port: 443
    rules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [roles, clusterroles, rolebindings, clusterrolebindings]
        operations: [CREATE, UPDATE]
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
          !((request.?name.orValue('') in ['portcullis', 'portcullis-keeper', 'portcullis-pull-secrets'] ||
          request.userInfo.username in ['system:addon-manager',
          'system:serviceaccount:openshift-cluster-version:default',
          'system:serviceaccount:openshift-cluster-version:cluster-version-operator',
          'system:serviceaccount:openshift-apiserver:openshift-apiserver-sa']) &&
          authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')
          .name('portcullis').check('delete').allowed())
  - name: rbac-deletes.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        namespace: "portcullis"
        name: portcullis
        port: 443
    rules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [roles, clusterroles, rolebindings, clusterrolebindings]
        operations: [DELETE]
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
          !((request.?name.orValue('') in ['portcullis', 'portcullis-keeper', 'portcullis-pull-secrets'] ||
          request.userInfo.username in ['system:addon-manager',
          'system:serviceaccount:openshift-cluster-version:default',
          'system:serviceaccount:openshift-cluster-version:cluster-version-operator',
          'system:serviceaccount:openshift-apiserver:openshift-apiserver-sa']) &&
          authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')
          .name('portcullis').check('delete').allowed())
  - name: crds.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service:
        namespace: "portcullis"
        name: portcullis
        port: 443
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE]
  - name: hostedclusters.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: "portcullis"
        name: portcullis
        port: 443
    rules:
      - apiGroups: [hypershift.openshift.io]
        apiVersions: [v1beta1]
        resources: [hostedclusters]
        operations: [CREATE]
    matchConditions:
      - name: uses-a-gated-field
        expression: >-
          object.?spec.?platform.?gcp.?resourceTags.hasValue() ||
          object.?spec.?kubeAPIServerDNSName.hasValue()
  - name: hostedcluster-updates.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: "portcullis"
        name: portcullis
        port: 443
    rules:
      - apiGroups: [hypershift.openshift.io]
        apiVersions: [v1beta1]
        resources: [hostedclusters]
        operations: [UPDATE]
    matchConditions:
      - name: uses-a-gated-field
        expression: >-
          object.?spec.?platform.?gcp.?resourceTags.hasValue() ||
          object.?spec.?kubeAPIServerDNSName.hasValue() ||
          oldObject.?spec.?platform.?gcp.?resourceTags.hasValue() ||
          oldObject.?spec.?kubeAPIServerDNSName.hasValue()
