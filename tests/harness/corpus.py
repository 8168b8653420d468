"""Other projects' RBAC, installed on a test API server."""

from .control_plane import ControlPlane, location
from .objects import RBAC, load_all, namespace
from .processes import data


def rbac_in(*folders: str) -> list[dict]:
    """Of two objects with one name, the later. Kubernetes' bootstrap policy is in the cluster already."""
    objects = {}
    for path in (path for folder in folders for path in sorted(data(folder).glob("*.yaml"))):
        for item in load_all(path) if path.name != "kubernetes-bootstrap.yaml" else []:
            if item.get("apiVersion") == f"{RBAC}/v1":
                metadata = item["metadata"]
                home = None if item["kind"].startswith("Cluster") else metadata.get("namespace") or "default"
                item["metadata"] = {"name": metadata["name"], "namespace": home, "labels": metadata.get("labels")}
                objects[location(item)] = item
    return list(objects.values())


def install(cluster: ControlPlane, objects: list[dict]) -> list[tuple[dict, int, str]]:
    """Each object with its status and its warnings, or its refusal."""
    for name in {item["metadata"]["namespace"] for item in objects} - {None}:
        cluster.post(namespace(name))
    answers = []
    for item in objects:
        status, body, warnings = cluster.request("PUT", location(item), item)
        answers.append((item, status, warnings if status < 300 else body["message"]))
    return answers
