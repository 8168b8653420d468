# Rendered from manifests/chart by scripts/render-manifests. Registers a server on the API
# server's own machine; replace CA_BUNDLE with the output of: base64 -w0 certs/dev/ca.crt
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
      url: "https://127.0.0.1:8443/preflight"
      caBundle: "CA_BUNDLE"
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
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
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
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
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
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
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
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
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
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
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

