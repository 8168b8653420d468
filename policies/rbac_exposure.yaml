# What Kubernetes and each platform grant out of the box. It is recognised by content, so a copy
# under another name passes and a widened original does not.
policies:
  rbac-exposure:
    stock:
      kubernetes:
        administrators: {groups: ["system:masters", "kubeadm:cluster-admins"]}
        anonymous: &self-reviews
          - {apiGroups: [authentication.k8s.io], resources: [selfsubjectreviews], verbs: [create]}
          - apiGroups: [authorization.k8s.io]
            resources: [selfsubjectaccessreviews, selfsubjectrulesreviews]
            verbs: [create]
        authenticated: *self-reviews
        roles:
          - names: [cluster-admin]
            rules: &everything [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
          - names: [admin, edit, "system:aggregate-to-edit"]
            rules: [{apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}]
          - names: ["system:controller:clusterrole-aggregation-controller"]
            rules:
              - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, clusterroles], verbs: [escalate]}

      openshift:
        # An entry counts unless the cluster is known to be of a platform without this group.
        apiGroup: oauth.openshift.io
        administrators: {users: ["system:admin"], groups: ["system:cluster-admins"]}
        # Build triggers need the first. Clusters installed before 4.16 keep the others.
        anonymous:
          - &trigger-builds {apiGroups: ["", build.openshift.io], resources: [buildconfigs/webhooks], verbs: [create, get]}
          - &list-own-rules {apiGroups: ["", authorization.openshift.io], resources: [selfsubjectrulesreviews], verbs: [create]}
          - &log-out {apiGroups: ["", oauth.openshift.io], resources: [oauthaccesstokens, oauthauthorizetokens], verbs: [delete]}
        authenticated:
          - *trigger-builds
          - *list-own-rules
          - *log-out
          - apiGroups: ["", build.openshift.io]
            resources: [builds/docker, builds/optimizeddocker, builds/source, builds/jenkinspipeline]
            verbs: [create]
        loggedIn:
          - {apiGroups: ["", project.openshift.io], resources: [projectrequests], verbs: [create]}
          - {apiGroups: [oauth.openshift.io], resources: [useroauthaccesstokens], verbs: [delete]}
        roles:
          - {names: ["system:master"], rules: *everything}
          - names: [sudoer]
            rules:
              - {apiGroups: [""], resources: [users], resourceNames: ["system:admin"], verbs: [impersonate]}
              - {apiGroups: [""], resources: [groups], resourceNames: ["system:masters"], verbs: [impersonate]}

      # OpenShift and MicroShift. Every pod may run under the restricted constraints.
      security-context-constraints:
        authenticated:
          - apiGroups: ["", security.openshift.io]
            resources: [securitycontextconstraints]
            resourceNames: [restricted, restricted-v2, restricted-v3]
            verbs: [use]
