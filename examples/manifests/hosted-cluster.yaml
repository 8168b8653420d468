# Only the fields that Portcullis reads. The annotation lists the image's labels, so no registry is asked.
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata:
  namespace: clusters
  name: example
  annotations: {hypershift.openshift.io/control-plane-operator-image-labels: "io.openshift.release=4.20.0"}
spec:
  release: {image: "registry.example.com/ocp/release:4.20.0"}
  platform:
    type: GCP
    gcp:
      project: example-project
      resourceTags:
        - {key: cost-center, value: research}
