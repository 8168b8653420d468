"""Builders for the objects that tests send."""

import copy
import uuid

import yaml

from .processes import EXAMPLES

RBAC = "rbac.authorization.k8s.io"
TAGS_LABEL = "io.openshift.hypershift.control-plane-operator-supports-gcp-resource-tags"
IMAGE_ANNOTATION = "hypershift.openshift.io/control-plane-operator-image"


def load_all(path):
    """The objects in a YAML file, with lists unpacked."""
    documents = [each for each in yaml.load_all(path.read_text(), yaml.CSafeLoader) if each]
    return [item for each in documents for item in (each["items"] if "items" in each else [each])]


def rule(groups, resources, verbs):
    return {"apiGroups": groups.split(" "), "resources": resources.split(), "verbs": verbs.split()}


def _rbac(kind, reference, **fields):
    namespace, _, name = reference.rpartition("/")
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": f"{RBAC}/v1", "kind": kind if namespace else "Cluster" + kind, "metadata": metadata, **fields}


def role(reference, *rules):
    """`reference` is "name" or "namespace/name"."""
    return _rbac("Role", reference, rules=list(rules))


def binding(reference, to, user=None, group=None):
    return _rbac("RoleBinding", reference,
                 roleRef={"apiGroup": RBAC, "kind": to["kind"], "name": to["metadata"]["name"]},
                 subjects=[{"apiGroup": RBAC, "kind": "User" if user else "Group", "name": user or group}])


def namespace(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def definition(name, kind, scope="Namespaced"):
    plural, _, group = name.partition(".")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"hypershift.openshift.io": "v1beta1", "wgpolicyk8s.io": "v1alpha2"}.get(group, "v1")
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name},
            "spec": {"group": group, "scope": scope, "names": {"plural": plural, "kind": kind},
                     "versions": [{"name": version, "served": True, "storage": True, "schema": schema}]}}


_HOSTED_CLUSTER = load_all(EXAMPLES / "manifests/hosted-cluster.yaml")[0]


def hosted_cluster(release, reference="clusters/example", base=_HOSTED_CLUSTER):
    cluster = copy.deepcopy(base)
    cluster["metadata"] = dict(zip(("namespace", "name"), reference.split("/")))
    cluster["spec"].update(release={"image": release}, pullSecret={"name": "pull-secret"})
    return cluster


def review(new, old=None, user=None, groups=("system:authenticated",)):
    """Without a user, from a member of system:masters."""
    either = new or old
    group, _, version = either["apiVersion"].rpartition("/")
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": str(uuid.uuid4()),
        "kind": {"group": group, "version": version, "kind": either["kind"]},
        "namespace": either["metadata"].get("namespace", ""),
        "name": either["metadata"]["name"],
        "operation": "CREATE" if not old else "UPDATE" if new else "DELETE",
        "userInfo": {"username": user or "admin", "groups": list(groups) if user else ["system:masters"]},
        "object": new,
        "oldObject": old,
    }}
