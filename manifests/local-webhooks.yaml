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
      url: "https://127.0.0.1:8443/preflight"
      caBundle: "CA_BUNDLE"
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
webhooks:
  - name: rbac-deletes.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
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
      - name: fails-open
        expression: |-
          !(request.operation != 'DELETE' &&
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
                          (!has(old.resourceNames) || has(rule.resourceNames) && sets.contains(old.resourceNames, rule.resourceNames)))))))))))))
  - name: rbac.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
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
                          (!has(old.resourceNames) || has(rule.resourceNames) && sets.contains(old.resourceNames, rule.resourceNames))))))))))))
  - name: hostedcluster-updates.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
    rules: [{"apiGroups":["hypershift.openshift.io"],"apiVersions":["v1beta1"],"operations":["CREATE","UPDATE"],"resources":["hostedclusters"],"scope":"*"}]
    matchConditions:
      - name: uses-a-gated-field
        expression: |-
          [object, oldObject].exists(each, each != null && (each[?"spec"][?"platform"][?"gcp"][?"resourceTags"].hasValue() || each[?"spec"][?"kubeAPIServerDNSName"].hasValue()))
      - name: fails-open
        expression: |-
          !(request.operation == 'CREATE')
  - name: hostedclusters.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
    rules: [{"apiGroups":["hypershift.openshift.io"],"apiVersions":["v1beta1"],"operations":["CREATE"],"resources":["hostedclusters"],"scope":"*"}]
    matchConditions:
      - name: uses-a-gated-field
        expression: |-
          [object, oldObject].exists(each, each != null && (each[?"spec"][?"platform"][?"gcp"][?"resourceTags"].hasValue() || each[?"spec"][?"kubeAPIServerDNSName"].hasValue()))
      - name: fails-closed
        expression: |-
          request.operation == 'CREATE'
  - name: crds.portcullis.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      url: "https://127.0.0.1:8443/validate"
      caBundle: "CA_BUNDLE"
    rules: [{"apiGroups":["apiextensions.k8s.io"],"apiVersions":["v1"],"operations":["CREATE"],"resources":["customresourcedefinitions"],"scope":"*"}]

