"""The chart on a real API server. There is no kubelet, so the tests play its part."""

import base64
import contextlib
import json
import re
import textwrap
import time

import pytest
import yaml

from harness.control_plane import location
from harness.objects import RBAC, binding, definition, hosted_cluster, namespace, review, role, rule
from harness.processes import BINARY, ROOT, Process, free_port, portcullis, program, run, wait_until
from harness.webhook import Webhook

CHART = ROOT / "manifests/chart"
NAMESPACE = "portcullis"
ROUTES = role("routes", rule("route.openshift.io", "routes", "get"))
EXPOSURE = binding("exposure", role("cluster-admin"), group="system:authenticated")
REGISTRATION = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
                "metadata": {"name": "portcullis"}}
HOSTED_CLUSTERS = definition("hostedclusters.hypershift.openshift.io", "HostedCluster")


def template(*values):
    return run(program("helm"), "template", "portcullis", CHART, "--kube-version=1.34.0",
               *(f"--set={value}" for value in values), check=False)


def rendered(*values):
    done = template(*values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]


def helm(cluster, *arguments):
    return run(program("helm"), "--kubeconfig", cluster.kubeconfig, "--namespace", NAMESPACE, *arguments,
               env={"HOME": str(cluster.folder)})


def install(cluster, *values):
    restricted = namespace(NAMESPACE)
    restricted["metadata"]["labels"] = {"pod-security.kubernetes.io/warn": "restricted"}
    cluster.create(restricted)
    done = helm(cluster, "install", "portcullis", CHART, *(f"--set={value}" for value in values))
    assert "PodSecurity" not in done.stderr
    return done.stdout


def own(cluster, kind, name="portcullis", api_version="v1"):
    return cluster.get({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": NAMESPACE, "name": name}})


def container_arguments(cluster, deployment):
    return own(cluster, "Deployment", deployment, "apps/v1")["spec"]["template"]["spec"]["containers"][0]["args"]


def mount(cluster, folder):
    """Swaps in the keeper's Secret and the ConfigMap as they are now."""
    files = {key: base64.b64decode(value) for key, value in own(cluster, "Secret", "portcullis-keeper")["data"].items()}
    files.update({key: value.encode() for key, value in own(cluster, "ConfigMap")["data"].items()})
    version = folder.with_name(f"volume-{free_port()}")
    version.mkdir()
    for name, content in files.items():
        (version / name).write_bytes(content)
    (version / "link").symlink_to(version)
    (version / "link").replace(folder)


def start_keeper(cluster, *flags):
    cluster.await_access(f"system:serviceaccount:{NAMESPACE}:portcullis", "list", "roles")
    arguments = [each for each in container_arguments(cluster, "portcullis-keeper")
                 if each.partition("=")[0] not in [flag.partition("=")[0] for flag in flags]]
    kubeconfig = cluster.service_account_kubeconfig(NAMESPACE, "portcullis-keeper")
    keeper = Process([BINARY, *arguments, "--kubeconfig", kubeconfig, *flags], cluster.folder / "keeper.log")
    keeper.await_ready(lambda: own(cluster, "Secret", "portcullis-keeper"))
    return keeper


@contextlib.contextmanager
def running(cluster, folder, *values, keeper_flags=()):
    """Installs the chart, and runs its two containers with their own arguments and service accounts."""
    port = free_port()
    notes = install(cluster, f"webhook.port={port}", *values)
    cluster.patch(own(cluster, "Service"), {"spec": {"type": "ExternalName", "externalName": "localhost"}})
    with start_keeper(cluster, *keeper_flags) as keeper:
        volume = folder / "volume"
        mount(cluster, volume)
        flags = [f"{flag}={volume / value.rpartition('/')[2]}" if value.startswith("/etc") else f"{flag}={value}"
                 for flag, _, value in (each.partition("=") for each in container_arguments(cluster, "portcullis")[1:])
                 if "listen" not in flag and "tls" not in flag]
        with Webhook(folder, *flags, "--kubeconfig", cluster.service_account_kubeconfig(NAMESPACE, "portcullis"),
                     tls=volume, port=port) as webhook:
            cluster.await_calls(webhook)
            yield webhook, notes
        assert "failed" not in webhook.log() and "cannot" not in keeper.log()


def test_the_plain_yaml_is_current_and_holds_no_secret(tmp_path):
    program("helm")
    run(ROOT / "scripts/render-manifests", tmp_path)
    for path in tmp_path.iterdir():
        assert path.read_text() == (ROOT / "manifests" / path.name).read_text(), "run scripts/render-manifests"
    assert template().stdout == template().stdout
    assert "Secret" not in {each["kind"] for each in rendered()}


@pytest.mark.parametrize("values", [
    (), ("pullSecretNamespaces={a,b}", "caBundle=pem", "clientCA=pem", "proxy.httpsProxy=http://proxy:3128"),
    ("certificates.source=cert-manager", "token.enabled=false"), ("certificates.source=openshift",),
    ("monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,monitoring.labels.a=b",),
    ("networkPolicy.enabled=true,networkPolicy.apiServerCIDRs={192.0.2.0/24}", f"image.digest=sha256:{'a' * 64}"),
], ids=str)
def test_it_passes_its_own_check(values):
    done = portcullis("check", "-", "--platform=kubernetes", "--format=json", stdin=yaml.dump_all(rendered(*values)))
    assert json.loads(done.stdout)["findings"] == []


@pytest.mark.parametrize("key", ["config.platform", "caBundle", "clientCA"])
def test_whatever_a_new_pod_might_fail_to_load_rolls_the_pods(key):
    def checksums(*values):
        return [each["spec"]["template"]["metadata"]["annotations"].get("checksum/config")
                for each in rendered(*values) if each["kind"] == "Deployment"]

    assert checksums(f"{key}=gke") != checksums(f"{key}=eks")


def test_values_are_validated_and_the_emergency_opens_everything():
    assert "replicaCount" in template("replicaCount=3").stderr
    assert "mode" in template("config.policies.dead-rules.mode=warning").stderr
    for slip, named in [("config.policies.dead-rule.mode=warn", "dead-rule"), ("config.platform=opnshift", "opnshift"),
                        ("config.exemptions[0].policy=x,config.exemptions[0].reason=y", '"x"'),
                        ("config.policies.rbac-delegation.links[0].granter=x", "granter")]:
        assert named in template(slip).stderr
    assert rendered("customPolicies={mine}", "config.policies.mine.mode=warn")
    for page in ("policies", "images", "configuration"):
        for example in re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S):
            run(program("helm"), "template", CHART, "--kube-version=1.34.0", "--values=-",
                stdin="config:\n" + textwrap.indent(example, "  "))

    objects = rendered("emergency=true")
    assert {each["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"]
            for each in objects if "webhooks" in each} == {"-1"}
    assert {hook["failurePolicy"] for each in objects for hook in each.get("webhooks", [])} == {"Ignore"}
    [config] = [each["data"]["config.yaml"] for each in objects if each["kind"] == "ConfigMap"]
    assert "enforce" not in portcullis("policies", "--config=-", stdin=config).stdout


def test_it_runs_with_the_charts_own_configuration_and_rights(fresh_cluster, tmp_path):
    cluster = fresh_cluster
    cluster.create(HOSTED_CLUSTERS, namespace("clusters"))
    with running(cluster, tmp_path, "config.registries.allowHosts={none.invalid}") as (webhook, notes):
        assert "platform-rules.mode=enforce" in notes and "pullSecretNamespaces" in notes
        status, _, warning = cluster.post(ROUTES)
        assert status == 201 and "[platform-rules]" in warning
        assert "[rbac-exposure]" in cluster.post(EXPOSURE)[1]["message"]
        assert "adding clusters to the chart's pullSecretNamespaces" in cluster.post(
            hosted_cluster("registry.invalid/release:1"))[1]["message"]

        writer = role("writer", rule(RBAC, "roles", "create"))
        cluster.create(writer, binding("writer", writer, user="ann"))
        cluster.await_access("ann", "create", "roles")
        refusal = cluster.post(role("default/r", rule("", "pods", "get")), user="ann")[1]["message"]
        assert "Add this rule to ClusterRole writer" in refusal
        assert webhook.post("{}")[0] == 403
        assert webhook.metric("errors_total") == webhook.metric("errors_total", reason="wrong_token") == 1


@pytest.mark.concurrent
def test_the_keeper_replaces_certificate_and_token_with_no_failed_call(fresh_cluster, tmp_path):
    cluster = fresh_cluster

    def current():
        secret = own(cluster, "Secret", "portcullis-keeper")["data"]
        return secret["tls.crt"], secret["token.active"]

    with running(cluster, tmp_path, keeper_flags=("--lifetime=60s", "--interval=1h")) as (webhook, _):
        first = current()
        with start_keeper(cluster, "--lifetime=1h", "--settle=4s", "--interval=200ms", "--token-generation=2"):
            def call_while_rotating():
                mount(cluster, tmp_path / "volume")
                assert "[rbac-exposure]" in cluster.post(EXPOSURE)[1]["message"]
                time.sleep(0.2)
                accepted = (tmp_path / "volume/token").read_text().split()
                return all(a != b for a, b in zip(first, current())) and len(accepted) == 1

            wait_until(call_while_rotating, 40)
        wait_until(lambda: webhook.metric("reloads_total", file="token", result="success") == 2)
        assert webhook.metric("reloads_total", file="certificate", result="success") == 1
        assert "[rbac-exposure]" in cluster.post(EXPOSURE)[1]["message"]
        assert webhook.metric("errors_total") == 0


def test_old_and_new_replicas_both_answer_while_the_token_is_turned_off(fresh_cluster, tmp_path):
    cluster = fresh_cluster
    with running(cluster, tmp_path, keeper_flags=("--interval=1h",)) as (old, _), \
            Webhook(tmp_path, state=[]) as new, start_keeper(cluster, "--no-token", "--interval=100ms"):
        wait_until(lambda: "token" not in own(cluster, "Secret", "portcullis-keeper")["data"])
        time.sleep(0.5)
        path = cluster.get(REGISTRATION)["webhooks"][0]["clientConfig"]["service"]["path"]
        assert not any(replica.ask(review(EXPOSURE), path)["allowed"] for replica in (old, new))


@pytest.mark.release_only
def test_the_cluster_lives_on_while_the_webhook_is_down(fresh_cluster):
    cluster = fresh_cluster
    guarded = role("doomed/guarded", rule("", "pods", "get"))
    hosted = hosted_cluster("registry.invalid/release:1", "doomed/hosted")
    for item in (guarded, hosted):
        item["metadata"]["finalizers"] = ["example.com/hold"]
    writer = role("writer", rule(RBAC, "*", "*"))
    cluster.create(HOSTED_CLUSTERS, namespace("doomed"), guarded, hosted, writer, binding("writer", writer, user="ann"))
    install(cluster, f"webhook.port={free_port()}")
    # An ExternalName keeps the API server's failing calls on loopback.
    service = own(cluster, "Service")
    cluster.patch(service, {"spec": {"type": "ExternalName", "externalName": "localhost"}})

    def fails_closed(item, **who):
        return "failed calling webhook" in str(cluster.post(item, "?dryRun=All", **who)[1])

    wait_until(lambda: fails_closed(role("any")))
    assert fails_closed(role("default/portcullis"), user="ann") and not fails_closed(role("default/portcullis"))
    tagged = hosted_cluster("registry.invalid/release:1", "default/new")
    assert fails_closed(tagged) and not fails_closed({**tagged, "spec": {"platform": {"type": "AWS"}}})

    cluster.delete(role("system:basic-user"))
    cluster.stop_api_server()
    cluster.start_api_server()
    assert cluster.get(role("system:basic-user"))

    cluster.start_controllers()
    cluster.delete(namespace("doomed"))
    for item in (guarded, hosted):
        wait_until(lambda: "deletionTimestamp" in cluster.get(item)["metadata"], 60)
        assert cluster.patch(item, {"metadata": {"finalizers": None}})[0] == 200
    wait_until(lambda: not cluster.get(namespace("doomed")), 60)

    with start_keeper(cluster):
        kept = wait_until(lambda: [hook["clientConfig"] for hook in cluster.get(REGISTRATION)["webhooks"]
                                   if "caBundle" in hook["clientConfig"]])
    helm(cluster, "upgrade", "portcullis", CHART, "--reset-then-reuse-values",
         "--set=pullSecretNamespaces={default},config.platform=openshift,webhook.timeoutSeconds=4")
    assert [hook["clientConfig"] for hook in cluster.get(REGISTRATION)["webhooks"]] == kept

    helm(cluster, "uninstall", "portcullis")
    wait_until(lambda: cluster.post(role("any"))[0] == 201)
    wait_until(lambda: not own(cluster, "Secret", "portcullis-keeper"), 60)
    assert cluster.request("GET", location(REGISTRATION))[0] == 404
