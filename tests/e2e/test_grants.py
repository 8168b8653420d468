"""Who may be granted what: the platforms' stock grants, the manual's recipes and rules about people."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness.objects import binding, role, rule
from harness.processes import ROOT, data, portcullis
from harness.webhook import Webhook

MANUAL = (ROOT / "docs/policies/forbidden-grants.md").read_text()
RECIPES = {recipe["name"]: recipe for block in re.findall(r"```yaml\n(- name.*?)```", MANUAL, re.S)
           for recipe in yaml.safe_load(block)}
VIEW, SECRETS = role("view"), role("secrets", rule("", "secrets", "list"))
EVERYTHING = role("ops", rule("*", "*", "*"))


def account(namespace, name):
    return f"system:serviceaccount:{namespace}:{name}"


def forbidding(*rules):
    return {"policies": {"forbidden-grants": {"rules": list(rules)}}}


def findings(*arguments, objects=(), policy=None):
    done = portcullis(*arguments, "--format=json", stdin=json.dumps({"kind": "List", "items": list(objects)}))
    assert done.returncode != 2, done.stderr
    return [each for each in json.loads(done.stdout)["findings"] if policy in (None, each["policy"])]


def on_openshift(*arguments, **options):
    return findings(*arguments, "--platform=openshift", "--state", data("openshift"),
                    "--state", data("corpus/kubernetes-bootstrap.yaml"), **options)


def test_stock_openshift_draws_no_denial():
    found = on_openshift("audit")
    assert found
    assert [each for each in found if each["action"] == "deny" or each["policy"] == "rbac-exposure"] == []


def test_openshifts_crowds_get_their_stock_grants_and_no_more():
    triggers = binding("shop/triggers", role("system:webhook"), group="system:unauthenticated")
    editors = binding("shop/editors", role("edit"), group="system:authenticated:oauth")
    [denial] = on_openshift("check", "-", objects=[triggers, editors], policy="rbac-exposure")
    assert denial["action"] == "deny"
    assert re.fullmatch(
        r"this gives everyone who logs in to OpenShift \(system:authenticated:oauth\) permissions for reading secrets, "
        r"acting as others, running commands in pods, running workloads \(\d+ rules in all\) in namespace shop",
        denial["message"])


# For each recipe: the binding that it refuses, one that it allows, and who writes the one that it allows.
TRIALS = {
    "tenants-stay-home": (binding("b", VIEW, user=account("team-a", "bot")),
                          binding("b", VIEW, user=account("monitoring", "bot")), "devs"),
    "own-accounts-only": (binding("team-a/b", VIEW, group="system:serviceaccounts:team-b"),
                          binding("team-a/b", VIEW, user=account("team-a", "bot")), "devs"),
    "nothing-for-default": (binding("shop/b", VIEW, user=account("shop", "default")),
                            binding("shop/b", VIEW, user=account("shop", "web")), "devs"),
    "only-our-people": (binding("team-a/b", VIEW, user="mallory"), binding("team-a/b", VIEW, user="oidc:ann"), "devs"),
    "platform-hands-out-admin": (binding("b", EVERYTHING, user="ann"), binding("b", EVERYTHING, user="ann"),
                                 "platform-team"),
    "no-cluster-wide-secrets": (binding("b", SECRETS, user="ann"), binding("shop/b", SECRETS, user="ann"), "devs"),
}


@pytest.mark.parametrize("name", RECIPES)
def test_the_manuals_recipes(name, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(forbidding(RECIPES[name])))
    (tmp_path / "state.json").write_text(json.dumps({"kind": "List", "items": [SECRETS, EVERYTHING]}))

    def actions(write, group):
        return [each["action"] for each in findings(
            "check", "-", "--config", tmp_path / "config.json", "--state", tmp_path / "state.json", "--as=pat",
            "--as-group", group, objects=[write], policy="forbidden-grants")]

    refused, allowed, writer = TRIALS[name]
    assert (actions(refused, "devs"), actions(allowed, writer)) == (["deny"], [])


def test_in_a_bundle_the_tenants_binding_is_refused_and_its_role_is_not(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(forbidding(RECIPES["tenants-stay-home"])))
    bundle = [SECRETS, binding("tenant", SECRETS, user=account("team-a", "scraper")),
              binding("platform", SECRETS, user=account("monitoring", "scraper"))]
    found = findings("check", "-", "--config", tmp_path / "config.json", objects=bundle, policy="forbidden-grants")
    assert [(each["action"], each["field"], each["message"]) for each in found] == [
        ("deny", "subjects[0]",
         "tenants-stay-home forbids binding ClusterRole secrets to system:serviceaccount:team-a:scraper cluster-wide")]


def test_a_bundle_cannot_widen_a_role_by_also_narrowing_its_old_binding(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(forbidding(RECIPES["tenants-stay-home"])))
    (tmp_path / "state.json").write_text(json.dumps({"kind": "List", "items": [
        role("secrets", rule("", "pods", "get")), binding("old", SECRETS, group="system:serviceaccounts:team-a")]}))
    found = findings("check", "-", "--config", tmp_path / "config.json", "--state", tmp_path / "state.json",
                     objects=[SECRETS, binding("old", SECRETS, user=account("team-a", "bot"))],
                     policy="forbidden-grants")
    assert [each["message"] for each in found if each["action"] == "deny"] == [
        "tenants-stay-home forbids list on secrets, which a binding of this role would grant cluster-wide"]


@pytest.fixture(scope="module")
def guarded(cluster, tmp_path_factory):
    config = forbidding(RECIPES["tenants-stay-home"])
    with Webhook(tmp_path_factory.mktemp("webhook"), "--kubeconfig", cluster.kubeconfig, config=config) as webhook:
        cluster.register(webhook)
        yield cluster


@pytest.mark.concurrent
@pytest.mark.parametrize("order", ["role-first", "binding-first", "parallel"])
def test_a_tenants_account_is_never_bound_cluster_wide(guarded, order):
    for attempt in range(10 if order == "parallel" else 1):
        name = f"{order}-{attempt}"
        scraper = role(name, rule("", "pods secrets", "get list watch"))
        tenant = binding(name, scraper)
        tenant["subjects"] = [{"kind": "ServiceAccount", "namespace": "team-a", "name": "scraper"}]
        writes = [tenant, scraper] if order == "binding-first" else [scraper, tenant]
        with ThreadPoolExecutor(2 if order == "parallel" else 1) as pool:
            answers = {write["kind"]: answer for write, answer in zip(writes, pool.map(guarded.post, writes))}

        assert answers["ClusterRole"][0] == 201, answers
        status, body, _ = answers["ClusterRoleBinding"]
        assert status == 403
        assert (f"[forbidden-grants] subjects[0]: tenants-stay-home forbids binding ClusterRole {name} to "
                "system:serviceaccount:team-a:scraper cluster-wide") in body["message"]
        assert guarded.get(tenant) is None
        guarded.create(binding(name, scraper, user=account("monitoring", "scraper")))
