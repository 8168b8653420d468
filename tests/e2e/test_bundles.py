"""`check` judges a bundle as one change."""

import json

from harness.objects import RBAC, binding, role, rule
from harness.processes import EXAMPLES, portcullis

SECRETS = rule("", "secrets", "get")


def check(tmp_path, bundle, state, *flags):
    (tmp_path / "state.json").write_text(json.dumps({"kind": "List", "items": state}))
    done = portcullis("check", "-", "--format=json", "--state", tmp_path / "state.json", *flags,
                      stdin=json.dumps({"kind": "List", "items": bundle}))
    return [(each["policy"], each["object"]["name"]) for each in json.loads(done.stdout)["findings"]
            if each["action"] == "deny"]


def with_labels(item, **labels):
    return {**item, "metadata": {**item["metadata"], "labels": labels}}


def test_two_changes_do_not_excuse_each_other(tmp_path):
    def aggregate(*keys):
        return {**role("all"), "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {key: "x"}}
                                                                            for key in keys]}}

    reader = role("reader", SECRETS)
    state = [aggregate("a"), with_labels(reader, b="x"), binding("all", role("all"), group="system:authenticated")]
    assert check(tmp_path, [aggregate("a", "b"), with_labels(reader, a="x", b="x")], state) == [
        ("rbac-exposure", "all"), ("rbac-exposure", "reader")]


def test_an_assumed_stock_role_aggregates_like_any_other(tmp_path):
    shell = with_labels(role("shell", rule("", "pods/exec", "create")), **{f"{RBAC}/aggregate-to-admin": "true"})
    state = [binding("team-a/admins", role("admin"), user="ann")]
    assert check(tmp_path, [shell], state, "--config", EXAMPLES / "config.yaml") == [("forbidden-grants", "shell")]


def test_a_role_that_thousands_of_grantors_hold_can_be_relabelled_and_narrowed(tmp_path):
    shared = role("shared", SECRETS, rule("", "pods", "get"))
    state = [shared, *(item for i in range(2500) for item in (
        binding(f"n{i}/b", shared, user=f"system:serviceaccount:n{i}:control-plane-operator"),
        role(f"n{i}/control-plane-operator"), role(f"n{i}/cluster-node-tuning-operator", SECRETS)))]
    assert check(tmp_path, [with_labels(shared, team="a")], state) == []
    assert check(tmp_path, [role("shared")], state) == []
