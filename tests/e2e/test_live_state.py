"""The cache, confirmations and credentials, against a real API server."""

import base64
import http.client
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness.control_plane import ControlPlane
from harness.objects import RBAC, binding, definition, namespace, review, role, rule
from harness.processes import Unavailable, free_port, portcullis, run, wait_until
from harness.relay import Relay
from harness.webhook import Webhook, message, total, warnings

pytestmark = pytest.mark.concurrent

PODS = rule("", "pods", "get")


def through(relay, cluster):
    return "--kubeconfig", cluster.write_kubeconfig("relayed", {"token": cluster.token}, relay.port)


def cache_grants(webhook, user, wanted):
    """With no time to confirm, a denial comes back as a warning, which shows what the cache alone holds."""
    answer = webhook.ask(review(role("default/probe", wanted), user=user), "/validate?timeout=0s")
    return "[rbac-escalation]" not in warnings(answer) + message(answer)


def api_calls(cluster, **labels):
    return total(cluster.request("GET", "/metrics")[1], "apiserver_request_total", group=RBAC, **labels)


@pytest.mark.parametrize("delay", [0, 0.5])
def test_bind_and_then_write_at_once(fresh_cluster, tmp_path, delay):
    cluster = fresh_cluster
    writer, reader = role("writer", rule(RBAC, "roles", "create")), role("reader", PODS)
    cluster.create(writer, reader, binding("writers", writer, group="system:authenticated"))
    with Relay(cluster.port) as relay, Webhook(tmp_path, *through(relay, cluster)) as webhook:
        cluster.register(webhook)
        time.sleep(1.2)  # The relay tells a watch by its silence.
        relay.push_delay = delay
        before = api_calls(cluster, verb="LIST")
        for i in range(500):
            cluster.create(binding(f"default/b{i}", reader, user=f"u{i}"))
            status, body, warning = cluster.post(role(f"default/r{i}", PODS), user=f"u{i}")
            assert (status, warning) == (201, ""), body
        assert not delay or api_calls(cluster, verb="LIST") - before > 500


def test_the_cache_catches_up_after_a_restart_and_a_compaction(fresh_cluster, tmp_path):
    cluster = fresh_cluster
    roles = [role(f"default/r{i}", rule("example.com", f"things{i}", "get")) for i in range(600)]
    cluster.create(*roles, *(binding(f"default/b{i}", each, user="ann") for i, each in enumerate(roles)))
    with Relay(cluster.port) as relay, Webhook(tmp_path, *through(relay, cluster)) as webhook:
        relay.target_port = free_port()
        cluster.stop_api_server()
        wait_until(lambda: webhook.metric("cache_age_seconds") > 0)
        assert webhook.page("/readyz")[0] == 200 and cache_grants(webhook, "ann", roles[599]["rules"][0])
        assert "did not confirm" in warnings(webhook.ask(review(role("default/r", PODS), user="ann")))
        with Webhook(tmp_path, *through(relay, cluster), ready=False) as late:
            assert late.page("/readyz")[0] == late.post(review(roles[0]))[0] == 503

        cluster.start_api_server()
        for i in range(0, 600, 3):
            cluster.delete(roles[i])
            revision = cluster.patch(roles[i + 1], {"rules": [PODS]})[1]["metadata"]["resourceVersion"]
        etcd = http.client.HTTPConnection("127.0.0.1", cluster.etcd_port)
        etcd.request("POST", "/v3/kv/compaction", json.dumps({"revision": revision}))
        assert etcd.getresponse().status == 200
        etcd.close()

        relay.target_port = cluster.port
        wait_until(lambda: webhook.metric("cache_age_seconds") == 0)
        assert [cache_grants(webhook, "ann", each["rules"][0]) for each in roles] == [False, False, True] * 200
        assert cache_grants(webhook, "ann", PODS)


@pytest.mark.release_only
def test_a_silent_connection_is_replaced(cluster, tmp_path):
    with Relay(cluster.port) as relay, Webhook(tmp_path, *through(relay, cluster)) as webhook:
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
                       for _ in range(25)]
            connection.close()
            return not any(answer["allowed"] for answer in answers)

        before = api_calls(cluster)
        with ThreadPoolExecutor(40) as pool:
            assert all(pool.map(be_denied, range(40)))
        assert api_calls(cluster) - before < 1000


def test_a_writers_own_flood_does_not_turn_its_denial_into_a_warning(cluster, tmp_path):
    roles = [role(f"flood-{i}", PODS) for i in range(900)]
    cluster.create(*roles, *(binding(f"kube-public/flood-{i}", each, user="flo") for i, each in enumerate(roles)))
    exposing = review(binding("kube-public/all", role("cluster-admin"), group="system:authenticated"), user="flo")
    escalating = [review(role(f"kube-public/r{i}", rule("", "secrets", "get")), user="flo") for i in range(10)]
    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig) as webhook, ThreadPoolExecutor(11) as pool:
        answers = list(pool.map(lambda each: webhook.ask(each, "/validate?timeout=8s"), [*escalating, exposing]))
    assert not any(answer["allowed"] for answer in answers) and "[rbac-exposure]" in message(answers[-1])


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


def test_another_authorizer_may_grant_escalate(tmp_path):
    policy = {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy",
              "spec": {"user": "outsider", "namespace": "*", "resource": "roles", "apiGroup": RBAC}}
    (tmp_path / "abac.jsonl").write_text(json.dumps(policy) + "\n")
    with ControlPlane(tmp_path / "cluster", "--authorization-mode=ABAC",
                      f"--authorization-policy-file={tmp_path / 'abac.jsonl'}") as cluster, \
            Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig) as webhook:
        cluster.register(webhook)
        status, _, warning = cluster.post(role("default/r", PODS), user="outsider")
        assert status == 201 and "only through escalate" in warning


def test_discovery_and_the_platform_follow_crds(fresh_cluster, tmp_path):
    builds = review(role("r", rule("build.openshift.io", "builds", "get")))
    with Webhook(tmp_path, "--kubeconfig", fresh_cluster.kubeconfig) as webhook:
        assert not webhook.ask(builds)["allowed"]
        fresh_cluster.create(definition("clusterversions.config.openshift.io", "ClusterVersion", "Cluster"))
        wait_until(lambda: webhook.ask(builds, "/validate?timeout=0s").keys() == {"uid", "allowed"}, 3)


def test_the_forms_of_a_kubeconfig(cluster, tmp_path):
    def encoded(name):
        return base64.b64encode((cluster.tls / name).read_bytes()).decode()

    cluster.create(binding("by-certificate", role("cluster-admin"), user="localhost"))
    cluster.await_access("localhost", "list", "roles")
    (cluster.folder / "token").write_text(cluster.token + "\n")
    credential = json.dumps({"kind": "ExecCredential", "status": {"token": cluster.token}})
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", 'echo "$ANSWER"'],
              "env": [{"name": "ANSWER", "value": credential}]}
    for user in ({"tokenFile": "token"}, {"exec": plugin},
                 {"client-certificate": "tls/tls.crt", "client-key": "tls/tls.key"},
                 {"client-certificate-data": encoded("tls.crt"), "client-key-data": encoded("tls.key")}):
        done = portcullis("audit", "--kubeconfig", cluster.write_kubeconfig("form", user))
        assert done.returncode == 0, done.stderr

    for user, cause in [({"token": "wrong"}, "HTTP 401"), ({"exec": {**plugin, "command": "nowhere"}}, "No such file"),
                        ({"token": cluster.token, "as": "nobody"}, 'User "nobody" cannot list')]:
        done = portcullis("audit", "--kubeconfig", cluster.write_kubeconfig("form", user))
        assert done.returncode == 2 and cause in done.stderr

    (tmp_path / "second").write_text(yaml.dump({
        "contexts": [{"name": "other", "context": {"cluster": "inline", "user": "admin"}}],
        "clusters": [{"name": "inline", "cluster": {
            "server": f"https://127.0.0.1:{cluster.port}/", "tls-server-name": "localhost",
            "certificate-authority-data": encoded("ca.crt")}}]}))
    both = {"KUBECONFIG": f"{cluster.kubeconfig}:{tmp_path / 'second'}"}
    assert portcullis("audit", "--context=other", env=both).returncode == 0


def test_a_pod_uses_its_service_account(cluster, tmp_path):
    account = tmp_path / "run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    (account / "ca.crt").write_bytes((cluster.tls / "ca.crt").read_bytes())
    (account / "token").write_text(cluster.token)
    as_in_a_pod = ("unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /var/run && exec "$@"',
                   tmp_path / "run")
    if run(*as_in_a_pod, "true", check=False).returncode != 0:
        raise Unavailable("this user may not make a mount namespace")
    # A proxy that is set for registries must not be used for the API server.
    variables = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port),
                 "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}", "HOME": str(tmp_path)}
    with Webhook(tmp_path, launcher=as_in_a_pod, env=variables) as webhook:
        assert "[rbac-escalation]" in message(webhook.ask(review(role("a/r", PODS), user="nobody")))


def test_a_rotated_token_is_read_again(cluster, tmp_path):
    token = cluster.folder / "rotating"
    token.write_text("expired")
    kubeconfig = cluster.write_kubeconfig("rotating", {"tokenFile": str(token)})
    with Webhook(tmp_path, "--kubeconfig", kubeconfig, ready=False) as webhook:
        wait_until(lambda: webhook.events("watch failed"))
        token.write_text(cluster.token)
        wait_until(lambda: webhook.page("/readyz")[0] == 200)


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


def test_what_explain_prints_makes_the_failed_calls_succeed(cluster):
    calls = [("get", "nodes"), ("get", "deployments", "-n", "default"), ("get", "--raw", "/metrics"),
             ("get", "namespace", "kube-system"), ("get", "--raw", "/api/v1/namespaces/default/status"),
             ("create", "role", "granted", "--verb=get,list", "--resource=secrets", "-n", "default")]
    for attempt in range(3):
        results = [cluster.kubectl("--as=carol", *call, check=False) for call in calls]
        errors = "".join(done.stderr for done in results if done.returncode != 0)
        if not errors:
            break
        log = json.dumps({"level": "error", "err": errors}) if attempt else errors
        for number, part in enumerate(portcullis("explain", "-n", "default", stdin=log).stdout.split("---\n")):
            name = "".join(re.findall(r"in namespace ([\w-]+):", part)) + f"/fix-{attempt}-{number}"
            fix = role(name, *yaml.safe_load(part))
            cluster.create(fix, binding(name, fix, user="carol"))
        cluster.create(binding(f"marker-{attempt}", role("cluster-admin"), user=f"marker-{attempt}"))
        cluster.await_access(f"marker-{attempt}", "get", "roles")
    # Two rounds, because the API server reports the escalation only once the user may create roles.
    assert (attempt, errors) == (2, "")
