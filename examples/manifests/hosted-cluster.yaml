# Only the fields that Portcullis reads.
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata:
  namespace: clusters
  name: example
spec:
  release: {image: "registry.example.com/ocp/release:4.20.0"}
  pullSecret: {name: pull-secret}
  platform:
    type: GCP
    gcp:
      project: example-project
      resourceTags:
        - {key: cost-center, value: research}
