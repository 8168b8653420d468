"""`learn`, on the audit log that a real API server writes while a three-level operator runs."""

import gzip
import json
import random
import secrets
from types import SimpleNamespace

import pytest
import yaml

from harness.control_plane import ControlPlane, collection, location
from harness.objects import RBAC, binding, namespace, role, rule
from harness.processes import EXAMPLES, portcullis, wait_until
from harness.webhook import Webhook

OPERATOR = "system:serviceaccount:shop:operator"
WRITE_RBAC = rule(RBAC, "roles rolebindings", "create")
LEASES = rule("coordination.k8s.io", "leases", "create get update")
NEVER_USED = rule("apps", "deployments", "list")
# Nobody reads a Secret: the operator and the manager hold this only to grant it.
CACHE_RULES = [rule("", "configmaps", "list watch"), rule("", "secrets", "get")]
MANAGER_RULES = [WRITE_RBAC, rule("", "configmaps", "create patch"), *CACHE_RULES]
OPERATOR_RULES = [rule("", "namespaces", "create"), LEASES, NEVER_USED, *MANAGER_RULES]


def account(tenant, name):
    return f"system:serviceaccount:{tenant}:{name}"


def grant(cluster, reference, rules, to, by=None):
    written = role(reference, *rules)
    cluster.create(written, binding(reference, written, user=to), user=by)
    first = rules[0]
    cluster.await_access(to, first["verbs"][0], first["resources"][0], reference.rpartition("/")[0],
                         first["apiGroups"][0])


def config_map(tenant):
    return {"apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"namespace": tenant, "name": f"stock-1{secrets.token_hex(3)}"}}


def lead(cluster):
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
             "metadata": {"namespace": "shop", "name": "leader"}}
    cluster.create(lease, user=OPERATOR)
    status, lease, _ = cluster.request("GET", location(lease), user=OPERATOR)
    assert (status, cluster.request("PUT", location(lease), lease, user=OPERATOR)[0]) == (200, 200)


def manage(cluster, tenant):
    manager, cache, stock = account(tenant, "manager"), account(tenant, "cache"), config_map(tenant)
    grant(cluster, f"{tenant}/cache", CACHE_RULES, to=cache, by=manager)
    # An apply that makes its object is logged as a patch, and takes `create` too.
    assert cluster.request("PATCH", location(stock) + "?fieldManager=shop", stock, user=manager,
                           content_type="application/apply-patch+yaml")[0] == 201
    for query in ("", "?watch=1&timeoutSeconds=1"):
        assert cluster.request("GET", collection(stock) + query, user=cache)[0] == 200


def open_shop(cluster, tenant):
    """Every step asserts that it was allowed."""
    cluster.create(namespace(tenant), user=OPERATOR)
    grant(cluster, f"{tenant}/manager", MANAGER_RULES, to=account(tenant, "manager"), by=OPERATOR)
    manage(cluster, tenant)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    live, log = folder / "live.log", folder / "audit.log"
    with ControlPlane(folder / "cluster", f"--audit-policy-file={EXAMPLES / 'audit-policy.yaml'}",
                      f"--audit-log-path={live}") as cluster:
        cluster.create(namespace("shop"))
        grant(cluster, "shop-operator", OPERATOR_RULES, to=OPERATOR)
        lead(cluster)
        open_shop(cluster, "test-a")
        open_shop(cluster, "test-b")
        cluster.request("GET", "/version?the-end")
        log.write_text(wait_until(lambda: "the-end" in (text := live.read_text()) and text.endswith("\n") and text))
        yield SimpleNamespace(cluster=cluster, log=log, events=list(map(json.loads, log.read_text().splitlines())))


def learn(*arguments, **options):
    done = portcullis("learn", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def test_the_fragment_is_the_one_that_the_manual_shows(shop):
    assert learn(shop.log) == learn(EXAMPLES / "learn/audit.log") == (EXAMPLES / "learn/learned.yaml").read_text()


def test_the_fragment_alone_guards_the_next_release(shop, tmp_path):
    cluster, unseen = shop.cluster, "customer"
    (tmp_path / "learned.yaml").write_text(learn(shop.log))

    def update(reference, *rules):
        status, body, _ = cluster.request("PUT", location(role(reference)) + "?dryRun=All", role(reference, *rules))
        return body["message"].partition("denied the request: ")[2] if status != 200 else "allowed"

    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig, "--config", tmp_path / "learned.yaml") as webhook:
        registrations = cluster.register(webhook)
        try:
            open_shop(cluster, unseen)
            next_release = role(f"{unseen}/cache", *CACHE_RULES, rule("", "services", "get"))
            status, body, _ = cluster.request("PUT", location(next_release), next_release)
            assert status == 403
            assert body["message"].partition("[rbac-delegation] ")[2] == (
                f"rules[2]: its grantor could not write this role: {OPERATOR} lacks get on services, and "
                f"{account(unseen, 'manager')} lacks get on services\n"
                f"  Add this rule, in order, to\n    1. ClusterRole shop-operator\n    2. Role {unseen}/manager\n"
                '  - apiGroups: [""]\n    resources: ["services"]\n    verbs: ["get"]')

            assert f"contract learned:shop:operator: {OPERATOR} lacks update on leases" in update(
                "shop-operator", *(rule("coordination.k8s.io", "leases", "create get") if each == LEASES else each
                                   for each in OPERATOR_RULES))
            assert f"contract learned:cache: {account(unseen, 'cache')} lacks list, watch on configmaps" in update(
                f"{unseen}/cache", CACHE_RULES[1])
            assert update("shop-operator", *(each for each in OPERATOR_RULES if each != NEVER_USED)) == "allowed"
            assert update(f"{unseen}/cache", CACHE_RULES[0]) == "allowed"
        finally:
            for registration in registrations:
                cluster.delete(registration)


@pytest.mark.release_only
def test_the_learned_roles_let_the_run_pass_again(shop, fresh_cluster):
    roles = list(yaml.safe_load_all(learn(shop.log, "--format=rbac")))
    assert not {"deployments", "*", "escalate", "bind"} & {
        term for each in roles for one in each.get("rules", []) for terms in one.values() for term in terms}
    fresh_cluster.create(*map(namespace, ("shop", "test-a", "test-b")), *roles)
    for user, verb, resource, scope, group in [(OPERATOR, "create", "namespaces", "", ""),
                                               (OPERATOR, "create", "leases", "shop", "coordination.k8s.io"),
                                               (account("test-a", "manager"), "create", "roles", "test-a", RBAC)]:
        fresh_cluster.await_access(user, verb, resource, scope, group)

    lead(fresh_cluster)
    open_shop(fresh_cluster, "again-a")
    open_shop(fresh_cluster, "again-b")
    # Here the operator wrote nothing, so the manager has only its learned role.
    manage(fresh_cluster, "test-a")


def without_bodies(events):
    return lines({key: value for key, value in event.items() if not key.endswith("Object")} for event in events)


def test_what_is_held_to_be_granted_is_not_unused(shop):
    for log in (lines(shop.events), without_bodies(shop.events)):
        report = yaml.safe_load(learn("-", "--format=unused", "--kubeconfig", shop.cluster.kubeconfig,
                                      "--user", OPERATOR, "--user", account("test-a", "*"), stdin=log))
        times = sorted(event["requestReceivedTimestamp"][:19] + "Z" for event in shop.events)
        assert report == {"from": times[0], "to": times[-1], "unused": [
            {"user": OPERATOR, "binding": "ClusterRoleBinding shop-operator", "role": "ClusterRole shop-operator",
             "rules": [NEVER_USED]},
            {"user": account("test-a", "cache"), "binding": "RoleBinding test-a/cache", "role": "Role test-a/cache",
             "rules": [rule("", "secrets", "get")]}]}


def test_the_cluster_supplies_the_roles_that_a_log_of_metadata_lacks(shop):
    log = without_bodies(shop.events)
    assert learn("-", stdin=log) == learn(shop.log)
    assert learn("-", "--format=rbac", "--kubeconfig", shop.cluster.kubeconfig, stdin=log) == learn(
        shop.log, "--format=rbac")

    alone = portcullis("learn", "-", "--format=rbac", "--user", OPERATOR, stdin=log)
    gap = (f"{OPERATOR} wrote Role test-a/manager and 3 other objects, whose content is not in the log, so what it "
           "needs for that is left out. Pass the cluster with --kubeconfig or --state, or log RBAC writes at the "
           "level RequestResponse.\n")
    assert alone.stderr.endswith("warning: " + gap) and alone.stdout.startswith("# Incomplete: " + gap)


def as_gke(event):
    target, user = event.get("objectRef"), event.get("impersonatedUser", event["user"])
    path = event["requestURI"].partition("?")[0].replace("/api/", "/apis/core/").removeprefix("/apis").lstrip("/")
    if target and event["verb"] == "create" and "name" in target:
        path += "/" + target["name"]
    return {"timestamp": event["requestReceivedTimestamp"], "labels": event.get("annotations"), "protoPayload": {
        "serviceName": "k8s.io", "authenticationInfo": {"principalEmail": user["username"]}, "resourceName": path,
        "methodName": f"io.k8s.{'group.v1.' + target['resource'] + '.' if target else ''}{event['verb']}",
        "status": {"code": 0}, "response": event.get("responseObject")}}


EXPORTS = {
    "shuffled": lambda events: lines(random.Random(1).sample(events, len(events))).encode(),
    "gzip": lambda events: gzip.compress(lines(events).encode()),
    "utf-16": lambda events: lines(events).replace("\n", "\r\n").encode("utf-16"),
    "eks": lambda events: json.dumps({"events": [{"message": json.dumps(each)} for each in events]}, indent=4).encode(),
    "eks-firehose": lambda events: b"".join(
        gzip.compress(json.dumps({"logEvents": [{"message": json.dumps(each)}]}).encode()) for each in events),
    "aks": lambda events: json.dumps(
        {"records": [{"properties": {"log": json.dumps(each)}} for each in events]}).encode(),
    "gke": lambda events: json.dumps(list(map(as_gke, events)), indent=2).encode(),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_form_of_the_log_gives_the_same_roles(shop, tmp_path, export):
    (tmp_path / "log").write_bytes(EXPORTS[export](shop.events))
    flags = "--format=rbac", "--user=system:serviceaccount:*"
    # GKE's status does not say that an apply made its object.
    plain = shop.log.read_text().replace('"code":201', '"code":200' if export == "gke" else '"code":201')
    assert learn(tmp_path / "log", *flags) == learn("-", *flags, stdin=plain)


def test_roles_that_grant_what_was_refused_come_with_a_warning():
    done = portcullis("learn", "-", "--format=rbac", stdin=lines([{
        "stage": "ResponseComplete", "verb": "list", "user": {"username": "ann"}, "responseStatus": {"code": 403},
        "objectRef": {"resource": "secrets", "namespace": "a"}}]))
    assert done.stderr.endswith("warning: these roles give ann what it was refused in namespace a: list on secrets\n")


def test_bad_lines_are_counted_and_a_log_without_events_is_an_error():
    log = (EXAMPLES / "learn/audit.log").read_text()
    clean, damaged = (portcullis("learn", "-", stdin=each) for each in (log, f"{log[:150]}\nI0101 restarted\n{log}"))
    assert (damaged.stdout, damaged.stderr) == (clean.stdout, clean.stderr.replace("0 lines", "2 lines"))

    done = portcullis("learn", "-", stdin="I0101 started\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith(
        "<stdin>: there is no audit event of an answered request in it (1 line skipped); it should be an API "
        "server's audit log in JSON, or an export of one from EKS, AKS or GKE\n")

    done = portcullis("learn", "-", "--user=nobody", stdin=log)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith(f"the log has {len(log.splitlines())} events, but none from a user that --user "
                                "matches\n")
