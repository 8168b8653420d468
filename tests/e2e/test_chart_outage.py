"""Which writes an armed release lets through while its server is down."""

import copy
import json
import random

import pytest

from harness.chart import NAMESPACE, Release
from harness.control_plane import location
from harness.objects import RBAC, binding, definition, hosted_cluster, namespace, role, rule
from harness.processes import wait_until

pytestmark = pytest.mark.release_only

MASTERS = ["system:masters"]
PODS = rule("", "pods services", "get list")
SECRETS = {**rule("", "secrets", "get"), "resourceNames": ["a", "b"]}
APPS = rule("apps batch", "*", "*")
URLS = {"nonResourceURLs": ["/a", "/b"], "verbs": ["get"]}


@pytest.fixture(scope="module")
def release(cluster):
    writer = role("writer", rule(RBAC, "*", "*"))
    cluster.create(definition("hostedclusters.hypershift.openshift.io", "HostedCluster"), namespace("unselected"),
                   writer, binding("writer", writer, user="ann"))
    gate = "config.policies.cpo-capabilities.capabilities[0]"
    selector = "webhook.namespaceSelector.matchExpressions[0]"
    release = Release(cluster, "config.platforms.acme.reconcilers={acme:installer}",
                      f"{gate}.field=metadata.labels.new-feature,{gate}.label=feature",
                      f"{selector}.key=kubernetes.io/metadata.name,{selector}.operator=NotIn",
                      f"{selector}.values={{unselected}}")
    with release.keeper(), release.server():
        release.await_armed()
    return release


@pytest.fixture
def passes(release):
    """Whether an update goes through. Fails on a refusal that is not the outage's, such as a condition's error."""
    cluster = release.cluster

    def update(old, new):
        assert cluster.post(old, user="system:apiserver", groups=MASTERS)[0] == 201
        status, body, _ = cluster.request("PUT", location(new) + "?dryRun=All", new)
        cluster.delete(old)
        assert status == 200 or "failed calling webhook" in body["message"], body["message"][-300:]
        return status == 200

    return update


def bound(names):
    return {**binding("default/b", role("view"), user="-"),
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": str(name)} for name in names]}


def numbered(count):
    return [rule("", f"r{number}", "get list") for number in range(count)]


def test_creations_are_refused_unless_nothing_would_judge_them(release):
    tagged = hosted_cluster("registry.invalid/release:1", "default/new")
    assert release.fails_closed(role("any")) and release.fails_closed(tagged)
    plain = {**tagged, "spec": {"platform": {"type": "AWS"}}}
    assert release.cluster.post(plain, "?dryRun=All")[0] == 201
    assert release.fails_closed({**plain, "metadata": {**plain["metadata"], "labels": {"new-feature": "on"}}})
    assert not release.fails_closed(role("unselected/any"))


@pytest.mark.parametrize("rules, expected", [
    ([], True), ([URLS, APPS], True), ([rule("", "pods", "get"), rule("", "services", "list"), SECRETS], True),
    ([rule("apps", "deployments", "get")], True), ([{**PODS, "resourceNames": ["a"]}], True),
    ([{**SECRETS, "resourceNames": ["a"]}], True), ([{**URLS, "nonResourceURLs": ["/a"]}], True),
    ([rule("", "secrets", "get")], False), ([{**SECRETS, "resourceNames": ["c"]}], False),
    ([rule("", "pods", "delete")], False), ([rule("", "*", "get")], False), ([rule("*", "pods", "get")], False),
    ([{**URLS, "nonResourceURLs": ["*"]}], False), ([rule("", "pods secrets", "get")], False)])
def test_a_role_can_lose_access_but_not_gain_it(passes, rules, expected):
    assert passes(role("r", PODS, SECRETS, APPS, URLS), role("r", *rules)) == expected


def test_a_binding_can_lose_subjects_but_not_gain_them(passes):
    assert passes(bound("abcd"), bound("db")) and passes(bound("a"), bound(""))
    assert not passes(bound("abcd"), bound("ae")) and not passes(bound(""), bound("a"))


def test_a_cluster_role_cannot_be_aggregated_while_it_loses_a_rule(passes):
    def labelled(item):
        item["metadata"].update(labels={f"{RBAC}/aggregate-to-view": "true"}, annotations={"a": "b"})
        return item

    assert not passes(role("r", PODS, SECRETS), labelled(role("r", SECRETS)))
    assert not passes(role("r", PODS), {**role("r"), "aggregationRule": {"clusterRoleSelectors": [{}]}})
    assert passes(role("default/r", PODS, SECRETS), labelled(role("default/r", SECRETS)))


def test_no_update_that_passes_grants_anything(passes):
    seeded, words = random.Random(11), ["a", "b", "*"]

    def some_rule():
        fields = {name: seeded.sample(words, seeded.randint(1, 2)) for name in ("apiGroups", "resources", "verbs")}
        return {**fields, "resourceNames": seeded.sample(words, seeded.randint(0, 2))}

    def requests(rules):
        asked = [*words, "other"]
        return {(group, resource, verb, name) for each in rules
                for group in asked if {group, "*"} & {*each["apiGroups"]}
                for resource in asked if {resource, "*"} & {*each["resources"]}
                for verb in asked if {verb, "*"} & {*each["verbs"]}
                for name in each["resourceNames"] or asked}

    cases = [([some_rule(), some_rule()], [some_rule()]) for _ in range(60)]
    passed = [(old, new) for old, new in cases if passes(role("r", *old), role("r", *new))]
    assert len(passed) > 5 and all(requests(new) <= requests(old) for old, new in passed)


@pytest.mark.parametrize("count", [316, 317, 8192])
def test_access_can_be_taken_from_long_lists(passes, count):
    rules = numbered(count)
    narrowed = copy.deepcopy(rules)
    narrowed[-2]["verbs"] = ["get"]
    assert passes(role("r", *rules), role("r", *rules[1:])) and passes(role("r", *rules), role("r", *narrowed))
    assert not passes(role("r", *rules), role("r", *rules[2:], PODS))
    assert passes(bound(range(count)), bound(range(1, count)))
    assert not passes(bound(range(count)), bound([*range(2, count), "new"]))


def test_the_costliest_updates_stay_within_the_api_servers_budget(passes):
    """Each fails at its last entry, so that the authorizer check is paid for too."""
    def wide(number, width):
        return rule("", " ".join(f"r{number}-{each}" for each in range(width)), "get")

    def narrowed(each):
        return {**each, "resources": each["resources"][1:]}

    long, widest = [*numbered(8193 - 16), *(wide(number, 88) for number in range(16))], wide(0, 100000)
    many, alike = numbered(1000), [{**rule("", "a", "get"), "resourceNames": [str(each)]} for each in range(1000)]
    for old, new in [
            (long[1:], [*long[1:-16], *map(narrowed, long[-16:-1]), PODS]),
            (long, [*long[1:-1], PODS]), (long, numbered(8192)[::-1]),
            (many, [*many[-99:], PODS]), (many[:100], [many[99]] * 999 + [PODS]), ([], numbered(20000)),
            (alike, [*alike[-99:], rule("", "a", "get")]),
            (alike[:50], [*({**alike[49], "verbs": ["get", "get"]} for _ in range(32)), PODS]),
            ([wide(0, 570)], [{**wide(0, 570), "verbs": ["list"]}]), ([widest], [narrowed(widest), PODS]),
            (numbered(20000), [*numbered(19998), PODS]), (numbered(20000), [PODS])]:
        assert not passes(role("r", *old), role("r", *new))
    assert passes(role("r", *numbered(20000)), role("r"))


@pytest.mark.parametrize("user", [
    "system:rke2-supervisor", "system:k3s-supervisor", "eks:addon-manager", "aksService", "system:addon-manager",
    "system:hosted-cluster-config", "system:serviceaccount:openshift-apiserver:openshift-apiserver-sa",
    "acme:installer"])
def test_a_platform_reconciles_but_its_name_alone_gets_nobody_past(release, user):
    assert not release.fails_closed(role("any"), user=user, groups=MASTERS)
    release.cluster.post(binding(f"as-{user}", role("writer"), user=user), user=user, groups=MASTERS)
    release.cluster.await_access(user, "create", "clusterroles")
    assert release.fails_closed(role("any"), user=user)


def test_system_admin_passes_only_with_the_platforms_own_objects(release):
    stock = role("any")
    stock["metadata"]["annotations"] = {"rbac.authorization.kubernetes.io/autoupdate": "true"}
    assert not release.fails_closed(stock, user="system:admin", groups=MASTERS)
    assert release.fails_closed(role("any"), user="system:admin", groups=MASTERS) and release.fails_closed(stock)


def test_the_charts_names_get_nothing_else_past(release):
    assert release.fails_closed(role("default/portcullis"), user="ann")
    assert release.fails_closed(binding("default/portcullis", role("cluster-admin"), user="system:anonymous"))


def test_an_upgrade_works_and_leaves_the_keepers_fields_alone(release):
    def kept():
        return {name: (hook["clientConfig"], hook.get("rules"),
                       sorted(map(json.dumps, hook.get("matchConditions", []))))
                for name, hook in release.webhooks().items()}

    before = kept()
    release.upgrade("pullSecretNamespaces={default},config.platform=openshift,webhook.timeoutSeconds=4")
    assert kept() == before and release.fails_closed(role("any"))


def test_under_warn_nothing_is_blocked(release):
    release.upgrade("config.maxMode=warn")
    wait_until(lambda: not release.fails_closed(role("any")))
    release.upgrade("config.maxMode=enforce")
    wait_until(lambda: release.fails_closed(role("any")))


def test_the_api_server_restores_its_roles_and_namespaces_can_be_deleted(release):
    cluster = release.cluster
    cluster.delete(role("system:basic-user"))
    cluster.stop_api_server()
    cluster.start_api_server()
    assert cluster.get(role("system:basic-user"))

    guarded = role("doomed/guarded", PODS)
    guarded["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.create(namespace("doomed"), guarded, user="system:apiserver", groups=MASTERS)
    cluster.start_controllers()
    cluster.delete(namespace("doomed"))
    wait_until(lambda: "deletionTimestamp" in cluster.get(guarded)["metadata"], 60)
    assert cluster.patch(guarded, {"metadata": {"finalizers": None}})[0] == 200
    wait_until(lambda: not cluster.get(namespace("doomed")), 60)


def test_it_can_be_uninstalled(release):
    release.helm("uninstall", "portcullis")
    wait_until(lambda: release.cluster.post(role("any"))[0] == 201)
    wait_until(lambda: not release.own("Secret", "portcullis-keeper"), 60)
    assert NAMESPACE not in release.cluster.kubectl(
        "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations,clusterroles", "-o", "name").stdout
