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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
# The keeper holds the write permissions, so that the server, which parses callers' input, has only its Lease.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: portcullis-keeper
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [zz-portcullis-preflight]
    verbs: [get, patch, delete]
  - {apiGroups: [""], resources: [namespaces], resourceNames: ["portcullis"], verbs: [get]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    resourceNames: [portcullis, portcullis-keeper]
    verbs: [get, patch, delete]
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], resourceNames: [portcullis], verbs: [get, patch, delete]}
---
# Source: portcullis/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
rules:
  # Under OwnerReferencesPermissionEnforcement, setting an object's owner takes delete, here and below.
  - {apiGroups: [""], resources: [secrets], resourceNames: [portcullis-keeper], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [portcullis-keeper], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [portcullis], verbs: [get]}
---
# Source: portcullis/templates/rbac.yaml
# The webhooks fail closed only while this Role and its binding exist.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portcullis
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.2.0"
rules:
  # It creates the Lease with a PUT, which has a name. patch adds nothing to update, and tells
  # dead-rules that this create is not the usual mistake of a POST.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [portcullis], verbs: [get, create, update, patch]}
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
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis-keeper}
subjects: [{kind: ServiceAccount, namespace: "portcullis", name: portcullis-keeper}]
---
# Source: portcullis/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portcullis
  namespace: "portcullis"
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis}
subjects: [{kind: ServiceAccount, namespace: "portcullis", name: portcullis}]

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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
        app.kubernetes.io/version: "0.2.0"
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
          image: "localhost/portcullis:0.2.0"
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
            - --service-account=portcullis-keeper
            - --registration=portcullis
            - --preflight-registration=zz-portcullis-preflight
            - --dns-name=portcullis.portcullis.svc
            - --lifetime=8760h
            - --token-generation=1
            - --token-lifetime=1h
            - --dependent=/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis
            - --dependent=/apis/rbac.authorization.k8s.io/v1/clusterroles/portcullis-keeper
            - --dependent=/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/portcullis
            - --dependent=/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/portcullis-keeper
            - --dependent=/apis/scheduling.k8s.io/v1/priorityclasses/portcullis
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
    app.kubernetes.io/version: "0.2.0"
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
        app.kubernetes.io/version: "0.2.0"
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
          image: "localhost/portcullis:0.2.0"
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
            - --lease=portcullis/portcullis
            - --advertise=$(POD_IP):8443
            - --threads=2
            - --audit-interval=1m
            - --shutdown-delay=10s
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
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
    app.kubernetes.io/version: "0.2.0"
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
    rules: [{"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["roles","clusterroles","rolebindings","clusterrolebindings"],"scope":"*"}]
    matchConditions:
      - name: needs-review
        expression: |-
          !(request.userInfo.username in ["system:apiserver","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:kube-controller-manager"]) &&
          (request.operation != 'UPDATE' ||
            object.?rules != oldObject.?rules || object.?subjects != oldObject.?subjects ||
            object.?roleRef != oldObject.?roleRef || object.?aggregationRule != oldObject.?aggregationRule ||
            object.metadata.?labels != oldObject.metadata.?labels ||
            object.metadata.?annotations != oldObject.metadata.?annotations)
      - name: may-not-escalate
        expression: |-
          !('system:masters' in request.userInfo.?groups.orValue([])) &&
          !(has(object.roleRef)
            ? authorizer.group('rbac.authorization.k8s.io').resource(object.roleRef.kind == 'Role' ? 'roles' : 'clusterroles')
                .namespace(request.?namespace.orValue('')).name(object.roleRef.name).check('bind')
            : authorizer.group('rbac.authorization.k8s.io').resource(request.resource.resource)
                .namespace(request.?namespace.orValue('')).check('escalate')).allowed()

---
# Source: portcullis/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/instance: "portcullis"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    # Argo CD registers the webhooks only once the server is healthy, but opens them without waiting.
    argocd.argoproj.io/sync-wave: "1"
    portcullis.internal/arming: |-
      [{"matchConditions":[{"expression":"!(request.operation != 'DELETE' &&\n!((\n    request.userInfo.username in [\"aksService\",\"eks:addon-manager\",\"system:addon-manager\",\"system:k3s-supervisor\",\"system:rke2-supervisor\",\"system:serviceaccount:openshift-cluster-version:default\",\"system:serviceaccount:openshift-cluster-version:cluster-version-operator\",\"system:serviceaccount:openshift-apiserver:openshift-apiserver-sa\",\"system:hosted-cluster-config\"] ||\n    request.userInfo.username == 'system:admin' &&\n      ['rbac.authorization.kubernetes.io/autoupdate', 'include.release.openshift.io/ibm-cloud-managed']\n        .exists(key, key in object.metadata.?annotations.orValue({})) ||\n    request.?name.orValue('') in ['portcullis', 'portcullis-keeper', 'portcullis-pull-secrets'] &&\n      object.?subjects.orValue([]) in [[],[{\"kind\":\"ServiceAccount\",\"name\":\"portcullis\",\"namespace\":\"portcullis\"}],[{\"kind\":\"ServiceAccount\",\"name\":\"portcullis-keeper\",\"namespace\":\"portcullis\"}]])\n  ? authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')\n      .name('portcullis').check('delete').allowed()\n  : request.operation == 'UPDATE' &&\n    (request.kind.kind != 'ClusterRole' ||\n      object.metadata.?labels == oldObject.metadata.?labels && object.?aggregationRule == oldObject.?aggregationRule) &&\n    [object.?rules.orValue(object.?subjects.orValue([]))].all(now,\n    [oldObject.?rules.orValue(oldObject.?subjects.orValue([]))].all(was,\n      now == was || (size(now) <= 1000 && size(now) * size(was) <= 100000\n        ? [now.filter(entry, !(entry in was))].all(changed, size(changed) == 0 ||\n            has(object.rules) && size(was) > 0 && size(was) <= 1000 &&\n            changed.map(rule, 10 + size(rule.?verbs.orValue([])) + size(rule.?apiGroups.orValue([])) + size(rule.?resources.orValue([])) + size(rule.?resourceNames.orValue([])) + size(rule.?nonResourceURLs.orValue([]))).sum() *\n              was.map(rule, 10 + size(rule.?verbs.orValue([])) + size(rule.?apiGroups.orValue([])) + size(rule.?resources.orValue([])) + size(rule.?resourceNames.orValue([])) + size(rule.?nonResourceURLs.orValue([]))).sum() <= 350000 &&\n            changed.all(rule, was.exists(old,\n              (!has(rule.resources) || has(old.resources) && (sets.contains(old.resources, rule.resources) || '*' in old.resources)) &&\n              (!has(rule.apiGroups) || has(old.apiGroups) && (sets.contains(old.apiGroups, rule.apiGroups) || '*' in old.apiGroups)) &&\n              (!has(rule.verbs) || has(old.verbs) && (sets.contains(old.verbs, rule.verbs) || '*' in old.verbs)) &&\n              (!has(rule.nonResourceURLs) || has(old.nonResourceURLs) && (sets.contains(old.nonResourceURLs, rule.nonResourceURLs) || '*' in old.nonResourceURLs)) &&\n              (!has(old.resourceNames) || has(rule.resourceNames) && sets.contains(old.resourceNames, rule.resourceNames)))))\n        : size(now) <= size(was) && size(now) <= 8192 &&\n          [size(was) - size(now)].all(cut,\n          [[0,128,256,384,512,640,768,896,1024,1152,1280,1408,1536,1664,1792,1920,2048,2176,2304,2432,2560,2688,2816,2944,3072,3200,3328,3456,3584,3712,3840,3968,4096,4224,4352,4480,4608,4736,4864,4992,5120,5248,5376,5504,5632,5760,5888,6016,6144,6272,6400,6528,6656,6784,6912,7040,7168,7296,7424,7552,7680,7808,7936,8064].filter(high, high < size(now)).map(high,\n            [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99,100,101,102,103,104,105,106,107,108,109,110,111,112,113,114,115,116,117,118,119,120,121,122,123,124,125,126,127].filter(low, high + low < size(now) &&\n              now[high + low] != was[high + low] && now[high + low] != was[high + low + cut]))].all(changed,\n            changed.map(lows, size(lows)).sum() <= (has(object.rules) ? 16 : 0) &&\n            [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63].all(block, block >= size(changed) || changed[block].all(low,\n              [now[block * 128 + low]].all(rule, [was[block * 128 + low]].all(old,\n                (10 + size(rule.?verbs.orValue([])) + size(rule.?apiGroups.orValue([])) + size(rule.?resources.orValue([])) + size(rule.?resourceNames.orValue([])) + size(rule.?nonResourceURLs.orValue([]))) *\n                  (10 + size(old.?verbs.orValue([])) + size(old.?apiGroups.orValue([])) + size(old.?resources.orValue([])) + size(old.?resourceNames.orValue([])) + size(old.?nonResourceURLs.orValue([]))) <= 10000 &&\n                (!has(rule.resources) || has(old.resources) && (sets.contains(old.resources, rule.resources) || '*' in old.resources)) &&\n                (!has(rule.apiGroups) || has(old.apiGroups) && (sets.contains(old.apiGroups, rule.apiGroups) || '*' in old.apiGroups)) &&\n                (!has(rule.verbs) || has(old.verbs) && (sets.contains(old.verbs, rule.verbs) || '*' in old.verbs)) &&\n                (!has(rule.nonResourceURLs) || has(old.nonResourceURLs) && (sets.contains(old.nonResourceURLs, rule.nonResourceURLs) || '*' in old.nonResourceURLs)) &&\n                (!has(old.resourceNames) || has(rule.resourceNames) && sets.contains(old.resourceNames, rule.resourceNames)))))))))))) &&\nauthorizer.serviceAccount('portcullis', 'portcullis').group('coordination.k8s.io').resource('leases')\n  .namespace('portcullis').name('portcullis').check('update').allowed())","name":"fails-open"}],"name":"rbac-deletes.portcullis.internal"},{"name":"rbac.portcullis.internal","rules":[{"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE"],"resources":["roles","clusterroles","rolebindings","clusterrolebindings"],"scope":"*"}]},{"matchConditions":[{"expression":"!(request.operation == 'CREATE' &&\nauthorizer.serviceAccount('portcullis', 'portcullis').group('coordination.k8s.io').resource('leases')\n  .namespace('portcullis').name('portcullis').check('update').allowed())","name":"fails-open"}],"name":"hostedcluster-updates.portcullis.internal"},{"name":"hostedclusters.portcullis.internal","rules":[{"apiGroups":["hypershift.openshift.io"],"apiVersions":["v1beta1"],"operations":["CREATE"],"resources":["hostedclusters"],"scope":"*"}]}]
webhooks:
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
    rules: [{"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["roles","clusterroles","rolebindings","clusterrolebindings"],"scope":"*"}]
    matchConditions:
      - name: needs-review
        expression: |-
          !(request.userInfo.username in ["system:apiserver","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:kube-controller-manager"]) &&
          (request.operation != 'UPDATE' ||
            object.?rules != oldObject.?rules || object.?subjects != oldObject.?subjects ||
            object.?roleRef != oldObject.?roleRef || object.?aggregationRule != oldObject.?aggregationRule ||
            object.metadata.?labels != oldObject.metadata.?labels ||
            object.metadata.?annotations != oldObject.metadata.?annotations)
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
    matchConditions:
      - name: needs-review
        expression: |-
          !(request.userInfo.username in ["system:apiserver","system:serviceaccount:kube-system:clusterrole-aggregation-controller","system:kube-controller-manager"]) &&
          (request.operation != 'UPDATE' ||
            object.?rules != oldObject.?rules || object.?subjects != oldObject.?subjects ||
            object.?roleRef != oldObject.?roleRef || object.?aggregationRule != oldObject.?aggregationRule ||
            object.metadata.?labels != oldObject.metadata.?labels ||
            object.metadata.?annotations != oldObject.metadata.?annotations)
      - name: fails-closed
        expression: |-
          request.operation != 'DELETE' &&
          !((
              request.userInfo.username in ["aksService","eks:addon-manager","system:addon-manager","system:k3s-supervisor","system:rke2-supervisor","system:serviceaccount:openshift-cluster-version:default","system:serviceaccount:openshift-cluster-version:cluster-version-operator","system:serviceaccount:openshift-apiserver:openshift-apiserver-sa","system:hosted-cluster-config"] ||
              request.userInfo.username == 'system:admin' &&
                ['rbac.authorization.kubernetes.io/autoupdate', 'include.release.openshift.io/ibm-cloud-managed']
                  .exists(key, key in object.metadata.?annotations.orValue({})) ||
              request.?name.orValue('') in ['portcullis', 'portcullis-keeper', 'portcullis-pull-secrets'] &&
                object.?subjects.orValue([]) in [[],[{"kind":"ServiceAccount","name":"portcullis","namespace":"portcullis"}],[{"kind":"ServiceAccount","name":"portcullis-keeper","namespace":"portcullis"}]])
            ? authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')
                .name('portcullis').check('delete').allowed()
            : request.operation == 'UPDATE' &&
              (request.kind.kind != 'ClusterRole' ||
                object.metadata.?labels == oldObject.metadata.?labels && object.?aggregationRule == oldObject.?aggregationRule) &&
              [object.?rules.orValue(object.?subjects.orValue([]))].all(now,
              [oldObject.?rules.orValue(oldObject.?subjects.orValue([]))].all(was,
                now == was || (size(now) <= 1000 && size(now) * size(was) <= 100000
                  ? [now.filter(entry, !(entry in was))].all(changed, size(changed) == 0 ||
                      has(object.rules) && size(was) > 0 && size(was) <= 1000 &&
                      changed.map(rule, 10 + size(rule.?verbs.orValue([])) + size(rule.?apiGroups.orValue([])) + size(rule.?resources.orValue([])) + size(rule.?resourceNames.orValue([])) + size(rule.?nonResourceURLs.orValue([]))).sum() *
                        was.map(rule, 10 + size(rule.?verbs.orValue([])) + size(rule.?apiGroups.orValue([])) + size(rule.?resources.orValue([])) + size(rule.?resourceNames.orValue([])) + size(rule.?nonResourceURLs.orValue([]))).sum() <= 350000 &&
                      changed.all(rule, was.exists(old,
                        (!has(rule.resources) || has(old.resources) && (sets.contains(old.resources, rule.resources) || '*' in old.resources)) &&
                        (!has(rule.apiGroups) || has(old.apiGroups) && (sets.contains(old.apiGroups, rule.apiGroups) || '*' in old.apiGroups)) &&
                        (!has(rule.verbs) || has(old.verbs) && (sets.contains(old.verbs, rule.verbs) || '*' in old.verbs)) &&
                        (!has(rule.nonResourceURLs) || has(old.nonResourceURLs) && (sets.contains(old.nonResourceURLs, rule.nonResourceURLs) || '*' in old.nonResourceURLs)) &&
                        (!has(old.resourceNames) || has(rule.resourceNames) && sets.contains(old.resourceNames, rule.resourceNames)))))
                  : size(now) <= size(was) && size(now) <= 8192 &&
                    [size(was) - size(now)].all(cut,
                    [[0,128,256,384,512,640,768,896,1024,1152,1280,1408,1536,1664,1792,1920,2048,2176,2304,2432,2560,2688,2816,2944,3072,3200,3328,3456,3584,3712,3840,3968,4096,4224,4352,4480,4608,4736,4864,4992,5120,5248,5376,5504,5632,5760,5888,6016,6144,6272,6400,6528,6656,6784,6912,7040,7168,7296,7424,7552,7680,7808,7936,8064].filter(high, high < size(now)).map(high,
                      [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99,100,101,102,103,104,105,106,107,108,109,110,111,112,113,114,115,116,117,118,119,120,121,122,123,124,125,126,127].filter(low, high + low < size(now) &&
                        now[high + low] != was[high + low] && now[high + low] != was[high + low + cut]))].all(changed,
                      changed.map(lows, size(lows)).sum() <= (has(object.rules) ? 16 : 0) &&
                      [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63].all(block, block >= size(changed) || changed[block].all(low,
                        [now[block * 128 + low]].all(rule, [was[block * 128 + low]].all(old,
                          (10 + size(rule.?verbs.orValue([])) + size(rule.?apiGroups.orValue([])) + size(rule.?resources.orValue([])) + size(rule.?resourceNames.orValue([])) + size(rule.?nonResourceURLs.orValue([]))) *
                            (10 + size(old.?verbs.orValue([])) + size(old.?apiGroups.orValue([])) + size(old.?resources.orValue([])) + size(old.?resourceNames.orValue([])) + size(old.?nonResourceURLs.orValue([]))) <= 10000 &&
                          (!has(rule.resources) || has(old.resources) && (sets.contains(old.resources, rule.resources) || '*' in old.resources)) &&
                          (!has(rule.apiGroups) || has(old.apiGroups) && (sets.contains(old.apiGroups, rule.apiGroups) || '*' in old.apiGroups)) &&
                          (!has(rule.verbs) || has(old.verbs) && (sets.contains(old.verbs, rule.verbs) || '*' in old.verbs)) &&
                          (!has(rule.nonResourceURLs) || has(old.nonResourceURLs) && (sets.contains(old.nonResourceURLs, rule.nonResourceURLs) || '*' in old.nonResourceURLs)) &&
                          (!has(old.resourceNames) || has(rule.resourceNames) && sets.contains(old.resourceNames, rule.resourceNames)))))))))))) &&
          authorizer.serviceAccount('portcullis', 'portcullis').group('coordination.k8s.io').resource('leases')
            .namespace('portcullis').name('portcullis').check('update').allowed()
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
    rules: [{"apiGroups":["hypershift.openshift.io"],"apiVersions":["v1beta1"],"operations":["CREATE","UPDATE"],"resources":["hostedclusters"],"scope":"*"}]
    matchConditions:
      - name: uses-a-gated-field
        expression: |-
          [object, oldObject].exists(each, each != null && (each[?"spec"][?"platform"][?"gcp"][?"resourceTags"].hasValue() || each[?"spec"][?"kubeAPIServerDNSName"].hasValue()))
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
    matchConditions:
      - name: uses-a-gated-field
        expression: |-
          [object, oldObject].exists(each, each != null && (each[?"spec"][?"platform"][?"gcp"][?"resourceTags"].hasValue() || each[?"spec"][?"kubeAPIServerDNSName"].hasValue()))
      - name: fails-closed
        expression: |-
          request.operation == 'CREATE' &&
          authorizer.serviceAccount('portcullis', 'portcullis').group('coordination.k8s.io').resource('leases')
            .namespace('portcullis').name('portcullis').check('update').allowed()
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
    rules: [{"apiGroups":["apiextensions.k8s.io"],"apiVersions":["v1"],"operations":["CREATE"],"resources":["customresourcedefinitions"],"scope":"*"}]
  # Matches only the dry run by which the keeper learns whether the API server can reach the server.
  - name: probe.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "portcullis"
        name: portcullis
        port: 443
    namespaceSelector: {"matchLabels":{"kubernetes.io/metadata.name":"portcullis"}}
    rules: [{"apiGroups":[""],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["serviceaccounts"],"scope":"*"}]
    objectSelector: {matchLabels: {portcullis.internal/probe: "true"}}
