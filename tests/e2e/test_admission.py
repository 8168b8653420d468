"""Portcullis registered with a real API server, and kubectl as the user."""

import json
import re

import pytest
import yaml

from harness.control_plane import collection
from harness.objects import RBAC, TAGS_LABEL, binding, definition, hosted_cluster, load_all, namespace, role, rule
from harness.processes import EXAMPLES, data, wait_until
from harness.webhook import Webhook

CONFIG = {
    "policies": {
        "required-permissions": {"contracts": [{
            "name": "karmada-agent", "role": {"kind": "ClusterRole", "name": "system:karmada:agent"},
            "needs": [rule("config.karmada.io", "resourceinterpretercustomizations", "get list watch"),
                      {"apiGroups": ["config.karmada.io"], "everyResource": True, "verbs": ["list"]}]}]},
        "forbidden-grants": {"rules": [{"name": "no-exec", "namespaces": ["team-*"], "clusterWide": False,
                                        "grants": [rule("", "pods/exec", "create")]}]}},
    "registries": {"allowHosts": ["none.invalid"], "knownImages": [
        {"image": "registry.example.com/release:5.1", "labels": [TAGS_LABEL]},
        {"image": "registry.example.com/release:4.20"}]},
}


@pytest.fixture(scope="module")
def webhook(cluster, tmp_path_factory):
    cluster.start_controllers()
    with Webhook(tmp_path_factory.mktemp("webhook"), "--kubeconfig", cluster.kubeconfig, "--audit-interval=500ms",
                 config=CONFIG) as served:
        cluster.register(served)
        yield served


@pytest.fixture(autouse=True)
def registered(webhook):
    yield
    assert webhook.metric("errors_total") == 0


@pytest.mark.concurrent
def test_a_route_crd_admits_routes_at_once_but_never_the_scc(cluster):
    [scc_role] = load_all(EXAMPLES / "manifests/scc-role.yaml")
    routes = role("routes", rule("route.openshift.io", "routes", "get"))
    cluster.create(namespace("nim-service"))
    assert "[platform-rules]" in cluster.apply(routes).stderr
    assert cluster.apply(definition("routes.route.openshift.io", "Route"), routes).returncode == 0

    refused = cluster.apply(scc_role)
    assert refused.returncode == 1 and "(Forbidden)" in refused.stderr and "security.openshift.io" in refused.stderr
    scc_role["rules"].pop()
    assert cluster.apply(scc_role).returncode == 0
    cluster.kubectl("delete", "crd", "routes.route.openshift.io")


def test_tags_that_the_operator_cannot_propagate(cluster):
    cluster.create(json.loads(data("hypershift/hostedclusters.crd.json").read_text()), namespace("clusters"))
    valid = json.loads(data("hypershift/gcp-resource-tags.cases.json").read_text())[0]["object"]
    refused = cluster.apply(hosted_cluster("registry.example.com/release:4.20", base=valid))
    assert refused.returncode == 1 and "supports GCP resource tag propagation" in refused.stderr
    assert cluster.apply(hosted_cluster("registry.example.com/release:5.1", base=valid)).returncode == 0


@pytest.mark.concurrent
def test_one_error_names_the_whole_chain_and_its_fix_works(cluster):
    files = [load_all(path) for path in sorted(data("hypershift/chain").iterdir())]
    grantors = [item for objects in files[:3] for item in objects]
    for each in (each for item in grantors for each in item.get("rules", [])):
        each["resources"] = [name for name in each["resources"] if name != "configmaps/finalizers"]
    cluster.create(*grantors)
    operator = "system:serviceaccount:clusters-example:control-plane-operator"
    cluster.await_access(operator, "create", "roles", "clusters-example")

    tuning_role = files[3][1]
    error = cluster.apply(tuning_role, flags=["--as", operator]).stderr
    assert "[rbac-escalation]" in error and "attempting to grant RBAC permissions not currently held" in error
    fix = error[error.index("  Add this rule"):]
    administrators = cluster.apply(tuning_role).stderr
    assert "[rbac-delegation]" in administrators and administrators.endswith(fix)

    steps = re.findall(r"\d\. \w*Role (\S+)", fix)
    assert steps == ["hypershift-operator", "clusters-example/control-plane-operator"]
    for step, writer in zip(steps, [None, "system:serviceaccount:hypershift:operator"]):
        rules = cluster.get(role(step))["rules"] + yaml.safe_load(fix[fix.index("  - "):])
        assert cluster.patch(role(step), {"rules": rules}, user=writer)[0] == 200
    assert cluster.apply(tuning_role, flags=["--as", operator]).returncode == 0

    status, _, warning = cluster.delete(binding("hypershift-operator", role("x"), user="x"))
    assert status == 200 and "will no longer be able to write" in warning


@pytest.mark.concurrent
def test_karmadas_role_and_the_next_crd(cluster, webhook):
    before = cluster.apply(*load_all(data("corpus/karmada-agent-before-pr2984.yaml")))
    assert before.returncode == 1 and "resourceinterpretercustomizations" in before.stderr
    assert cluster.apply(*load_all(data("corpus/karmada-agent-after-pr2984.yaml"))).returncode == 0

    assert webhook.metric("standing_findings", policy="required-permissions") == 0
    added = cluster.apply(definition("novelties.config.karmada.io", "Novelty"))
    assert added.returncode == 0 and "lacks list on novelties" in added.stderr
    wait_until(lambda: webhook.metric("standing_findings", policy="required-permissions") == 1)


def test_effects_through_real_aggregation(cluster):
    cluster.create(namespace("team-a"))
    assert "[forbidden-grants]" in cluster.apply(binding("team-a/b", role("admin"), user="ann")).stderr
    assert cluster.apply(binding("team-a/b", role("view"), group="system:authenticated")).returncode == 0

    reader = role("secret-reader", rule("", "secrets", "get"))
    cluster.create(reader)
    status, body, _ = cluster.patch(reader, {"metadata": {"labels": {f"{RBAC}/aggregate-to-view": "true"}}})
    assert status == 403 and "[rbac-exposure]" in body["message"]


def test_the_corpus_installs_with_defaults(fresh_cluster, tmp_path):
    fresh_cluster.start_controllers()
    with Webhook(tmp_path, "--kubeconfig", fresh_cluster.kubeconfig) as defaults:
        fresh_cluster.register(defaults)
        refused = set()
        for path in [*sorted(data("corpus").glob("*.yaml")), *sorted(data("hypershift/chain").iterdir())]:
            for item in load_all(path):
                if not item["apiVersion"].startswith(RBAC) or path.stem == "kubernetes-bootstrap":
                    continue
                if item["kind"].startswith("Cluster"):
                    item["metadata"].pop("namespace", None)
                else:
                    fresh_cluster.post(namespace(item["metadata"].setdefault("namespace", "default")))
                status, body, _ = fresh_cluster.request(
                    "PATCH", f"{collection(item)}/{item['metadata']['name']}?fieldManager={path.stem}&force=true",
                    item, content_type="application/apply-patch+yaml")
                if status not in (200, 201, 422):
                    assert set(re.findall(r"\[([a-z]+-[a-z-]+)\]", body["message"])) == {"platform-rules"}, body
                    refused.add(path.stem)
        assert refused == {"cert-manager", "datadog", "gpu-operator", "kubevirt", "nim-operator",
                           "opendatahub-operator", "rook", "strimzi", "tekton-operator"}
        assert defaults.metric("errors_total") == 0
