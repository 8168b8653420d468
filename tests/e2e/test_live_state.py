"""The cache, confirmations and credentials, against a real API server."""

import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.control_plane import ControlPlane
from harness.front import Front
from harness.objects import RBAC, binding, definition, namespace, review, role, rule
from harness.processes import SLOWDOWN, free_port, portcullis, wait_until
from harness.webhook import Webhook, message, total, warnings

pytestmark = pytest.mark.concurrent

PODS = rule("", "pods", "get")


def through(relay, cluster):
    return "--kubeconfig", cluster.write_kubeconfig("relayed", {"token": cluster.token}, relay.port)


def cache_grants(webhook, user, wanted):
    """With no time to confirm, an escalation comes back as a warning, which shows what the cache alone holds."""
    answer = webhook.ask(review(role("default/probe", wanted), user=user), "/preflight?timeout=0s")
    return "[rbac-escalation]" not in warnings(answer)


def api_calls(cluster, **labels):
    return total(cluster.request("GET", "/metrics")[1], "apiserver_request_total", group=RBAC, **labels)


@pytest.mark.parametrize("delay", [0, 0.5])
def test_bind_and_then_write_at_once(fresh_cluster, tmp_path, delay):
    cluster = fresh_cluster
    writer, reader = role("writer", rule(RBAC, "roles", "create")), role("reader", PODS)
    cluster.create(writer, reader, binding("writers", writer, group="system:authenticated"))
    with Front(cluster.tls, cluster.port) as relay, Webhook(tmp_path, *through(relay, cluster)) as webhook:
        cluster.register(webhook)
        relay.watch_lag = delay
        before = api_calls(cluster, verb="LIST")
        for i in range(250 // SLOWDOWN):
            cluster.create(binding(f"default/b{i}", reader, user=f"u{i}"))
            status, body, warning = cluster.post(role(f"default/r{i}", PODS), user=f"u{i}")
            assert (status, warning) == (201, ""), body
        assert api_calls(cluster, verb="LIST") - before < 25


@pytest.mark.release_only
def test_the_cache_catches_up_after_a_restart_and_a_compaction(fresh_cluster, tmp_path):
    cluster = fresh_cluster
    roles = [role(f"default/r{i}", rule("example.com", f"things{i}", "get")) for i in range(600)]
    cluster.create(*roles, *(binding(f"default/b{i}", each, user="ann") for i, each in enumerate(roles)))
    with Front(cluster.tls, cluster.port) as relay, Webhook(tmp_path, *through(relay, cluster)) as webhook:
        relay.ports = [free_port()]
        cluster.stop_api_server()
        wait_until(lambda: webhook.metric("cache_age_seconds") > 0)
        assert webhook.page("/readyz")[0] == 200 and cache_grants(webhook, "ann", roles[599]["rules"][0])
        assert webhook.ask(review(role("default/r", PODS)), "/validate?timeout=1s")["status"]["code"] == 503
        assert webhook.ask(review({**roles[0], "rules": []}, roles[0]))["allowed"]
        with Webhook(tmp_path, *through(relay, cluster), ready=False) as late:
            assert late.page("/readyz")[0] == 503
            assert late.ask(review(roles[0]), "/validate?timeout=0s")["status"]["code"] == 503
            assert late.ask(review(None, roles[0]))["allowed"]

        cluster.start_api_server()
        for i in range(0, 600, 3):
            cluster.delete(roles[i])
            revision = cluster.patch(roles[i + 1], {"rules": [PODS]})[1]["metadata"]["resourceVersion"]
        etcd = http.client.HTTPConnection("127.0.0.1", cluster.etcd_port)
        etcd.request("POST", "/v3/kv/compaction", json.dumps({"revision": revision}))
        assert etcd.getresponse().status == 200
        etcd.close()

        relay.ports = [cluster.port]
        wait_until(lambda: webhook.metric("cache_age_seconds") == 0)
        assert [cache_grants(webhook, "ann", each["rules"][0]) for each in roles] == [False, False, True] * 200
        assert cache_grants(webhook, "ann", PODS)


@pytest.mark.release_only
def test_a_silent_connection_is_replaced(cluster, tmp_path):
    with Front(cluster.tls, cluster.port) as relay, Webhook(tmp_path, *through(relay, cluster)) as webhook:
        wait_until(lambda: webhook.metric("cache_age_seconds") == 0)
        relay.silenced_at = time.monotonic()
        quiet = role("quiet", PODS)
        cluster.create(quiet, binding("quiet", quiet, user="quiet"))
        assert not cache_grants(webhook, "quiet", PODS)
        wait_until(lambda: cache_grants(webhook, "quiet", PODS), 45)


def test_a_flood_of_denials_shares_its_calls(cluster, tmp_path):
    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig) as webhook:
        def be_denied(_):
            connection = webhook.connect()
            answers = [webhook.ask(review(role("default/r", PODS), user="eve"), connection=connection)
                       for _ in range(25 // SLOWDOWN)]
            connection.close()
            return not any(answer["allowed"] for answer in answers)

        before = api_calls(cluster)
        with ThreadPoolExecutor(40) as pool:
            assert all(pool.map(be_denied, range(40)))
        assert api_calls(cluster) - before < 100


@pytest.mark.release_only
def test_a_writers_own_flood_does_not_turn_its_denial_into_a_pass(cluster, tmp_path):
    roles = [role(f"flood-{i}", PODS) for i in range(900)]
    cluster.create(*roles, *(binding(f"kube-public/flood-{i}", each, user="flo") for i, each in enumerate(roles)))
    exposing = review(binding("kube-public/all", role("cluster-admin"), group="system:authenticated"), user="flo")
    escalating = [review(role(f"kube-public/r{i}", rule("", "secrets", "get")), user="flo") for i in range(10)]
    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig) as webhook, ThreadPoolExecutor(11) as pool:
        answers = list(pool.map(lambda each: webhook.ask(each, "/validate?timeout=8s"), [*escalating, exposing]))
    assert {answer["status"]["code"] for answer in answers} == {403} and "[rbac-exposure]" in message(answers[-1])


def test_no_stored_object_stops_the_cache(fresh_cluster, tmp_path):
    cluster = fresh_cluster

    def store_deep(name):
        fields = {}
        for _ in range(500):
            fields = {"f:a": fields}
        item = role(name, PODS)
        cluster.create(item, binding(name, item, user=name))
        managed = [{"manager": "m", "operation": "Update", "apiVersion": item["apiVersion"], "fieldsType": "FieldsV1",
                    "fieldsV1": fields}]
        assert str(cluster.patch(item, {"metadata": {"managedFields": managed}})[1]).count("f:a") == 500

    store_deep("listed")
    # Together, more than one page may hold.
    cluster.create(*(role(f"default/big-{i}", {**PODS, "resourceNames": ["<" * 1_000_000]}) for i in range(7)))
    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig) as webhook:
        store_deep("watched")
        cluster.create(binding("later", role("listed"), user="later"))
        wait_until(lambda: all(cache_grants(webhook, user, PODS) for user in ("listed", "watched", "later")))
        assert not webhook.ask(review(binding("default/b", role("default/big-0"), user="ann"), user="eve"))["allowed"]
        assert not webhook.events("watch failed")
    assert portcullis("audit", "--kubeconfig", cluster.kubeconfig).returncode == 0


@pytest.mark.release_only
def test_one_tenants_large_objects_neither_fill_the_cache_nor_change_a_verdict(fresh_cluster, tmp_path):
    cluster, secrets = fresh_cluster, rule("", "secrets", "get")
    names = [f"{i:x}" for i in range(150_000)]
    roles = [role(f"default/large-{i}", {**PODS, "resourceNames": names}, secrets) for i in range(56)]
    roles[-1]["rules"].pop()
    crowded = binding("default/crowded", role("later"), group="system:authenticated")
    crowded["subjects"] += [{"kind": "User", "name": name} for name in names[:15_000]]
    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig) as webhook:
        cluster.create(*roles, *(binding(f"default/b{i}", each, user="tenant") for i, each in enumerate(roles)))
        cluster.create(crowded, binding("default/one", roles[50], user="ann"),
                       binding("last", role("cluster-admin"), user="z"))
        wait_until(lambda: len(webhook.events("too large to cache")) >= 55 and cache_grants(webhook, "z", PODS), 120)

        def code(item, user=None):
            return webhook.ask(review(item, user=user)).get("status", {"code": 200})["code"]

        assert code(binding("default/all", roles[54], user="system:anonymous")) == 403
        assert code(binding("default/all", roles[55], user="system:anonymous")) == 200
        assert (code(role("default/r", secrets), "ann"), code(role("default/r", PODS), "ann")) == (200, 403)
        assert code(role("default/r", secrets), "tenant") == 200
        assert code(role("later", secrets)) == 403
        assert code(role("other", secrets)) == 200
        print(f"peak: {webhook.memory_mib('VmHWM'):.0f} MiB")
        assert webhook.memory_mib("VmHWM") < 200


@pytest.mark.parametrize("mode", ["enforce", "warn"])
def test_another_authorizer_may_grant_escalate(tmp_path, mode):
    policy = {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy",
              "spec": {"user": "outsider", "namespace": "*", "resource": "roles", "apiGroup": RBAC}}
    (tmp_path / "abac.jsonl").write_text(json.dumps(policy) + "\n")
    with ControlPlane(tmp_path / "cluster", "--authorization-mode=ABAC",
                      f"--authorization-policy-file={tmp_path / 'abac.jsonl'}") as cluster, \
            Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig, config={"maxMode": mode}) as webhook:
        cluster.register(webhook)
        status, _, warning = cluster.post(role("default/r", PODS), user="outsider")
        assert status == 201 and "only through escalate" in warning and "attempting" not in warning


def test_discovery_and_the_platform_follow_crds(fresh_cluster, tmp_path):
    builds = review(role("r", rule("build.openshift.io", "builds", "get")))
    with Webhook(tmp_path, "--kubeconfig", fresh_cluster.kubeconfig) as webhook:
        assert not webhook.ask(builds)["allowed"]
        fresh_cluster.create(definition("clusterversions.config.openshift.io", "ClusterVersion", "Cluster"))
        wait_until(lambda: webhook.ask(builds, "/validate?timeout=0s").keys() == {"uid", "allowed"}, 3)


def test_audit_and_check_read_a_live_cluster(fresh_cluster):
    cluster, live = fresh_cluster, ("--kubeconfig", fresh_cluster.kubeconfig)
    cluster.start_controllers()
    fresh = portcullis("audit", *live)
    assert fresh.returncode == 0 and "0 denials, 0 warnings" in fresh.stdout

    foreign = [role(f"a/r{i}", rule("route.openshift.io", "routes", "get")) for i in range(100)]
    reports = [definition("policyreports.wgpolicyk8s.io", "PolicyReport"),
               definition("clusterpolicyreports.wgpolicyk8s.io", "ClusterPolicyReport", "Cluster")]
    cluster.create(namespace("a"), *foreign, *reports)
    done = portcullis("audit", "--format=policyreport", *live)
    assert done.returncode == 1 and cluster.apply(json.loads(done.stdout)).returncode == 0
    stored = json.loads(cluster.kubectl("get", "policyreports", "-n", "a", "-o", "json").stdout)["items"]
    assert sum(each["summary"]["fail"] for each in stored) == sum(len(each["results"]) for each in stored) == 100

    dump = cluster.kubectl("get", "roles", "-n", "a", "-o", "yaml").stdout
    assert portcullis("check", "-", *live, stdin=dump).returncode == 0
    assert portcullis("check", "-", "--platform=gke", stdin=dump).returncode == 1
    assert "[rbac-escalation]" in portcullis("check", "-", "--as=ann", *live, stdin=json.dumps(role("r", PODS))).stdout
