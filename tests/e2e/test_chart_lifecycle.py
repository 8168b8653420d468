"""One release, from its installation to the deletion of its namespace. The tests run in that order."""

import json
import re
import time

import pytest

from harness.chart import NAMESPACE, REGISTRATION, Release, events
from harness.control_plane import ControlPlane
from harness.objects import RBAC, TAGS_LABEL, binding, definition, hosted_cluster, namespace, review, role, rule
from harness.processes import ROOT, certificate, free_port, portcullis, wait_until
from harness.registry import Registry, pull_secret
from harness.webhook import Webhook, total

EXPOSURE = binding("exposure", role("cluster-admin"), group="system:authenticated")


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("registry-tls"))


@pytest.fixture(scope="module")
def release(tmp_path_factory, tls):
    with ControlPlane(tmp_path_factory.mktemp("cluster"),
                      "--enable-admission-plugins=OwnerReferencesPermissionEnforcement") as cluster:
        cluster.create(definition("hostedclusters.hypershift.openshift.io", "HostedCluster"),
                       namespace("clusters"), namespace("retired"))
        yield Release(cluster, "config.registries.allowHosts={127.0.0.1}", "pullSecretNamespaces={clusters,retired}",
                      f"caBundle={(tls / 'ca.crt').read_text()}")


@pytest.fixture
def server(release):
    with release.keeper() as keeper, release.server() as webhook:
        release.await_armed()
        yield webhook
    assert "keeping failed" not in events(keeper), keeper.log()


@pytest.fixture(scope="module")
def controllers(release):
    release.cluster.start_controllers()


def is_denied(cluster, item):
    return "[rbac-exposure]" in cluster.post(item, "?dryRun=All")[1].get("message", "")


def errors(webhook):
    """No Service stands in front of the server here, so the keeper's probe can come before it is ready."""
    return webhook.metric("errors_total") - webhook.metric("errors_total", reason="not_ready")


def test_an_install_blocks_nothing_until_the_server_has_answered(release):
    cluster = release.cluster
    cluster.create(role("before-the-keeper"))
    with release.keeper() as keeper:
        wait_until(lambda: "server unreachable" in events(keeper))
        cluster.create(role("before-the-server"), hosted_cluster("registry.invalid/release:1", "default/early"))
        assert not release.is_armed() and release.secret()["token.active"] not in keeper.log()
    cluster.delete(hosted_cluster("", "default/early"))

    with release.server():
        assert is_denied(cluster, EXPOSURE) and not release.is_armed()
        with release.keeper() as keeper:
            release.await_armed()
            time.sleep(0.6)
        assert events(keeper).count("updated") == 1, "it should arm once, and then have nothing to write"
    assert release.fails_closed(role("any"))


def test_it_runs_with_the_charts_own_configuration_and_rights(release, server):
    cluster = release.cluster
    assert "platform-rules.mode=enforce" in release.notes
    status, _, warning = cluster.post(role("routes", rule("route.openshift.io", "routes", "get")), "?dryRun=All")
    assert status == 201 and "[platform-rules]" in warning
    assert "adding default to the chart's pullSecretNamespaces" in cluster.post(
        hosted_cluster("registry.invalid/release:1", "default/example"))[1]["message"]

    writer = role("writer", rule(RBAC, "roles", "create"))
    cluster.create(writer, binding("writer", writer, user="ann"))
    cluster.await_access("ann", "create", "roles")
    refusal = cluster.post(role("default/r", rule("", "pods", "get")), user="ann")[1]["message"]
    assert "[rbac-escalation]" in refusal and "ClusterRole writer" in refusal
    assert server.post("{}")[0] == 403
    assert errors(server) == server.metric("errors_total", reason="wrong_token") == 1


def test_its_replicas_judge_writes_in_one_order(release, server):
    wait_until(lambda: server.metric("lease_held") == 1)
    with release.server(port=free_port()) as second:
        path = release.webhooks()["rbac"]["clientConfig"]["service"]["path"]
        wait_until(lambda: not second.ask(review(EXPOSURE), path)["allowed"] and second.metric("relayed_reviews_total"))
        assert second.metric("lease_held") == 0


def test_whatever_passes_in_an_outage_is_judged_while_it_is_up(release, server):
    cluster = release.cluster
    for name in ("portcullis", "portcullis-pull-secrets"):
        assert is_denied(cluster, binding(f"default/{name}", role("cluster-admin"), user="system:anonymous"))
    own = cluster.patch(role("portcullis"), {"rules": [rule("route.openshift.io", "routes", "get"),
                                                       *cluster.get(role("portcullis"))["rules"]]})
    assert "[platform-rules]" in own[2]
    before = server.metric("reviews_total", operation="UPDATE", kind="ClusterRole")
    assert cluster.patch(role("portcullis"), {"rules": own[1]["rules"][1:]})[0] == 200
    assert server.metric("reviews_total", operation="UPDATE", kind="ClusterRole") == before + 1


def test_a_writer_who_may_escalate_pays_for_one_call(release, server):
    cluster = release.cluster
    deployer = role("deployer", rule(RBAC, "roles rolebindings", "create escalate bind"))
    cluster.create(deployer, binding("default/deployer", deployer, user="flux"))
    cluster.await_access("flux", "create", "roles", "default")

    def calls():
        page = server.page("/metrics")[1]
        return sum(total(page, "portcullis_reviews_total", kind=kind) for kind in ("Role", "RoleBinding")) + total(
            page, "portcullis_preflight_reviews_total")

    before, reader = calls(), role("default/reader", rule("", "pods", "get"))
    cluster.create(reader, binding("default/reader", reader, user="bob"), user="flux")
    assert calls() == before + 2


def test_the_manuals_audit_agrees_with_the_server(release, server, tls, tmp_path):
    command = re.search(r"exec deployment/portcullis -- \\\s+portcullis (audit .*)", release.notes)[1]
    assert command in (ROOT / "docs/operations.md").read_text()
    with Registry(tmp_path, tls, private=True) as registry:
        registry.push_release("ocp/release:new", [TAGS_LABEL])
        release.cluster.create(pull_secret("clusters", registry.host),
                               hosted_cluster(f"{registry.host}/ocp/release:new"))
        done = portcullis(*release.mounted(command).split(), "--kubeconfig", release.kubeconfig())
    release.cluster.delete(hosted_cluster(""))
    assert done.returncode == 0 and "cpo-capabilities" not in done.stdout, done.stdout + done.stderr


def test_a_secret_that_was_restored_without_owners_is_still_kept(release):
    secret = release.own("Secret", "portcullis-keeper")
    release.cluster.patch(secret, {"metadata": {"ownerReferences": None}})
    with release.keeper():
        restored = wait_until(lambda: release.own("Secret", "portcullis-keeper")["metadata"].get("ownerReferences"))
    assert restored == secret["metadata"]["ownerReferences"]


def test_a_secret_that_was_restored_during_a_change_of_token_does_not_hurry_the_next(release):
    cluster, secret = release.cluster, release.own("Secret", "portcullis-keeper")
    active, newest, long_ago = release.secret()["token.active"], "f" * 48, "2020-01-01T00:00:00Z"
    cluster.delete(secret)
    cluster.create({**secret, "metadata": {"namespace": NAMESPACE, "name": "portcullis-keeper"},
                    "stringData": {"token": f"{newest}\n{active}\n", "token.since": long_ago}})
    with release.keeper():
        wait_until(lambda: release.secret()["token.active"] == newest and release.secret().get("token.since"))
    assert release.secret()["token.since"] > long_ago and active in release.secret()["token"]


@pytest.mark.concurrent
def test_a_path_that_an_outage_showed_stops_working_with_no_failed_call(release):
    cluster = release.cluster

    def call_until(condition):
        def call():
            release.mount()
            assert is_denied(cluster, EXPOSURE)
            time.sleep(0.1)
            return condition()

        wait_until(call, 90)

    with release.keeper("--settle=3s") as keeper:
        with release.server():
            release.await_armed()
            call_until(lambda: "token.exposed" not in release.secret() and release.secret()["token"].count("\n") == 1)
        leaked = re.search(r"/validate/\w+", cluster.post(role("any"))[1]["message"])[0]
        wait_until(lambda: "token.exposed" in release.secret())
        with release.server() as webhook:
            assert webhook.post(review(role("any")), leaked)[0] == 200
            call_until(lambda: webhook.post(review(role("any")), leaked)[0] == 403)
            assert errors(webhook) == 1, webhook.log()
    assert "keeping failed" not in events(keeper), keeper.log()


@pytest.mark.concurrent
def test_the_keeper_replaces_the_certificate_with_no_failed_call(release):
    with release.keeper("--interval=1h"), release.server() as webhook:
        first = release.secret()["tls.crt"]
        with release.keeper("--lifetime=87600h", "--settle=2s"):
            wait_until(lambda: release.secret()["tls.crt"] != first)
        release.mount()
        wait_until(lambda: webhook.metric("reloads_total", file="certificate", result="success") == 1)
        assert is_denied(release.cluster, EXPOSURE) and errors(webhook) == 0
    with release.server():
        assert is_denied(release.cluster, EXPOSURE), "a new connection must trust the new certificate"


def test_old_and_new_replicas_both_answer_while_the_token_is_turned_off(release, tmp_path):
    with release.keeper("--interval=1h"), release.server() as old, Webhook(tmp_path, state=[]) as new, \
            release.keeper("--no-token"):
        wait_until(lambda: "token" not in release.secret())
        time.sleep(0.5)
        path = release.webhooks()["rbac"]["clientConfig"]["service"]["path"]
        assert not any(replica.ask(review(EXPOSURE), path)["allowed"] for replica in (old, new))
    with release.keeper():
        wait_until(lambda: "token" in release.secret())


def test_ready_pods_that_the_api_server_cannot_reach_block_nothing_after_warn(release):
    cluster = release.cluster
    release.upgrade("config.maxMode=warn")
    cluster.kubectl("patch", "validatingwebhookconfiguration", "portcullis", "--patch", json.dumps({"webhooks": [
        {"name": f"{name}.portcullis.internal", "rules": None} for name in ("rbac", "hostedclusters")]}))
    with release.keeper() as keeper:
        wait_until(lambda: "no replica is ready" in keeper.log())
        cluster.kubectl("patch", "deployment", "portcullis", "-n", NAMESPACE, "--subresource=status", "--patch",
                        json.dumps({"status": {"replicas": 1, "readyReplicas": 1}}))
        wait_until(lambda: "server reachable" in events(keeper))
        release.upgrade("config.maxMode=enforce")
        wait_until(lambda: "failed calling webhook" in keeper.log())
    assert not release.is_armed() and not release.fails_closed(role("any"))
    with release.keeper(), release.server():
        release.await_armed()


def test_what_argo_cd_manages_gets_no_owner(release):
    def disown(name, manager):
        release.cluster.kubectl("patch", "clusterrole", name, f"--field-manager={manager}", "--type=merge", "--patch",
                                json.dumps({"metadata": {"ownerReferences": None, "labels": {"tool": manager}}}))

    def is_owned(name):
        return "ownerReferences" in release.cluster.get(role(name))["metadata"]

    disown("portcullis", "argocd-controller")
    disown("portcullis-keeper", "helm-controller")
    with release.keeper():
        wait_until(lambda: is_owned("portcullis-keeper"))
    assert not is_owned("portcullis")
    release.cluster.patch(role("portcullis"), {"metadata": {"labels": {"tool": None}}})


@pytest.mark.release_only
def test_the_emergency_works_with_a_namespace_gone_and_a_broken_configuration(release, controllers):
    cluster = release.cluster
    cluster.delete(namespace("retired"))
    wait_until(lambda: not cluster.get(namespace("retired")), 60)
    release.upgrade("emergency=true", "config.policies.dead-rules.mdoe=warn")
    wait_until(lambda: not release.fails_closed(role("any")))
    with release.server() as webhook:
        status, _, warning = cluster.post(EXPOSURE, "?dryRun=All")
        assert status == 201 and "[rbac-exposure]" in warning
        assert webhook.metric("emergency") == 1
    release.upgrade("emergency=false", "config.policies.dead-rules=null", "pullSecretNamespaces={clusters}")


@pytest.mark.release_only
def test_deleting_its_namespace_blocks_nothing_and_leaves_nothing(release, controllers):
    cluster = release.cluster

    def outside_the_namespace():
        kinds = ("validatingwebhookconfigurations,mutatingwebhookconfigurations,clusterroles,clusterrolebindings,"
                 "roles,rolebindings,priorityclasses")
        found = cluster.kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/name=portcullis", "-o", "json").stdout
        return [each for each in json.loads(found)["items"] if each["metadata"].get("namespace") != NAMESPACE]

    stuck = {"apiVersion": "v1", "kind": "ConfigMap",
             "metadata": {"namespace": NAMESPACE, "name": "stuck", "finalizers": ["example.com/hold"]}}
    cluster.create(stuck)
    with release.keeper():
        wait_until(lambda: all("ownerReferences" in each["metadata"] for each in outside_the_namespace()))
        assert len(outside_the_namespace()) >= 9
    wait_until(lambda: release.fails_closed(role("any")))

    cluster.delete(namespace(NAMESPACE))
    wait_until(lambda: cluster.post(role("any"))[0] == 201, 60)
    assert cluster.get(REGISTRATION), "writes must pass even while the namespace is stuck"
    cluster.patch(stuck, {"metadata": {"finalizers": None}})
    wait_until(lambda: not outside_the_namespace(), 90, outside_the_namespace)
