"""Image look-ups against Debian's docker-registry, with a front of our own for tokens and faults."""

import base64
import contextlib
import copy
import gzip
import json
import os
import subprocess
import tarfile
import threading
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness.control_plane import ControlPlane
from harness.objects import IMAGE_ANNOTATION, TAGS_LABEL, definition, hosted_cluster, namespace, review, role
from harness.processes import SANITIZER, certificate, data, free_port, portcullis, program, run, wait_until
from harness.registry import BASIC, DOCKER, PASSWORD, Front, Registry, layer, payload, pull_secret
from harness.relay import Relay
from harness.webhook import Webhook, message

pytestmark = pytest.mark.concurrent

UNSUPPORTED = "supports GCP resource tag propagation"
HOSTED_CLUSTERS = "hostedclusters.hypershift.openshift.io"
REGISTRATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
ELSEWHERE = "source.invalid"


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"), ELSEWHERE)


@pytest.fixture(scope="module")
def registry(tmp_path_factory, tls):
    with Registry(tmp_path_factory.mktemp("public"), tls) as public:
        public.push_release("ocp/release:new", [TAGS_LABEL])
        public.push_release("ocp/release:old", ["other"], types=DOCKER)
        yield public


@pytest.fixture(scope="module")
def private(tmp_path_factory, tls):
    with Registry(tmp_path_factory.mktemp("private"), tls, private=True) as guarded:
        guarded.push_release("ocp/release:new", [TAGS_LABEL])
        guarded.push_release("ocp/release:old", [])
        yield guarded


def settings(tls, **more):
    return {"registries": {"caFile": str(tls / "ca.crt"), "allowHosts": ["127.0.0.1"], **more}}


@pytest.fixture
def serve(tmp_path, tls):
    return lambda *state, **more: Webhook(tmp_path, config=settings(tls, **more), state=list(state))


def create(webhook, image, where="clusters/example", timeout="20s"):
    return webhook.ask(review(hosted_cluster(image, where)), f"/validate?timeout={timeout}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It serves HostedClusters from a definition of our own, which accepts any fields."""
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as shared:
        shared.create(definition(HOSTED_CLUSTERS, "HostedCluster"), namespace("clusters"))
        yield shared


@contextlib.contextmanager
def guarding(cluster, folder, config):
    with Webhook(folder, "--kubeconfig", cluster.kubeconfig, config=config) as webhook:
        registrations = cluster.register(webhook)
        try:
            yield webhook
        finally:
            for registration in registrations:
                cluster.delete(registration)


def test_through_a_real_api_server(cluster, registry, private, tls, tmp_path):
    for tag, labels in (("new", [TAGS_LABEL]), ("old", [])):
        registry.push_index(f"ocp/multi:{tag}", {
            "unknown/unknown": registry.push("ocp/multi:attestation"),
            "linux/arm64": registry.push_release("ocp/multi:arm", labels, compression="zstd"),
            "linux/amd64": registry.push("ocp/multi:unread")})
        registry.push_release(f"ocp/mirrored:{tag}", labels, host=ELSEWHERE)
    mirror_set = {"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "m"},
                  "spec": {"imageDigestMirrors": [{"source": "set.invalid", "mirrors": [registry.host]}]}}
    cluster.create(definition("imagedigestmirrorsets.config.openshift.io", "ImageDigestMirrorSet", "Cluster"),
                   mirror_set, pull_secret("clusters", private.host))

    config = settings(tls, mirrors=[{"source": f"{ELSEWHERE}/ocp", "mirrors": [f"{registry.host}/ocp"]}])
    with guarding(cluster, tmp_path, config):
        for number, repository in enumerate([f"{registry.host}/ocp/release", f"{registry.host}/ocp/multi",
                                             f"{ELSEWHERE}/ocp/mirrored", "set.invalid/ocp/mirrored",
                                             f"{private.host}/ocp/release"]):
            old, new = (hosted_cluster(f"{repository}:{tag}", f"clusters/c{number}") for tag in ("old", "new"))
            assert UNSUPPORTED in cluster.apply(old).stderr
            admitted = cluster.apply(new)
            assert (admitted.returncode, admitted.stderr) == (0, "")
            assert UNSUPPORTED in cluster.apply(old).stderr


@pytest.mark.release_only
def test_on_hypershifts_own_definition(request, registry, tls, tmp_path):
    real = json.loads(data("hypershift/hostedclusters.crd.json").read_text())
    valid = json.loads(data("hypershift/gcp-resource-tags.cases.json").read_text())[0]["object"]
    cluster = request.getfixturevalue("fresh_cluster")
    cluster.create(real, namespace("clusters"))
    with guarding(cluster, tmp_path, settings(tls)):
        old, new = (hosted_cluster(f"{registry.host}/ocp/release:{tag}", base=valid) for tag in ("old", "new"))
        assert UNSUPPORTED in cluster.apply(old).stderr
        admitted = cluster.apply(new)
        assert (admitted.returncode, admitted.stderr) == (0, "")


@pytest.mark.release_only
@pytest.mark.parametrize("client", ["kubectl", "helm"])
def test_clients_ride_out_a_stalled_registry_by_their_own_retries(cluster, registry, tls, tmp_path, client):
    asked, recovered = threading.Event(), threading.Event()

    def stall(request):
        asked.set()
        return not recovered.wait(60)

    with Front(registry, tls, stall) as front, ThreadPoolExecutor(1) as pool, \
            guarding(cluster, tmp_path, settings(tls)) as webhook:
        # A stall that ends within the API server's timeout would need no retry.
        for registration in cluster.request("GET", REGISTRATIONS)[1]["items"]:
            for each in registration["webhooks"]:
                each["timeoutSeconds"] = 2
            assert cluster.request("PUT", f"{REGISTRATIONS}/{registration['metadata']['name']}", registration)[0] == 200

        wanted = hosted_cluster(f"{front.host}/ocp/release:new", f"clusters/by-{client}")
        (tmp_path / "chart/templates").mkdir(parents=True)
        (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: hosted, version: 1.0.0}")
        (tmp_path / "chart/templates/cluster.yaml").write_text(yaml.dump(wanted))
        arguments = {"kubectl": ("apply", "-f", tmp_path / "chart/templates"),
                     "helm": ("install", "hosted", tmp_path / "chart")}[client]
        installing = pool.submit(run, program(client), "--kubeconfig", cluster.kubeconfig, *arguments)
        assert asked.wait(60), installing.result()
        time.sleep(3)
        wait_until(lambda: installing.done() or webhook.metric("image_lookups_total", outcome="timed_out"))
        assert not installing.done() and not cluster.get(wanted), installing.result()
        recovered.set()
        assert installing.result().stderr == "" and cluster.get(wanted)


def test_each_lasting_failure_has_its_own_fix(tmp_path, serve, registry, private):
    def assert_fix(webhook, image, fix):
        for old in (None, hosted_cluster(f"{registry.host}/ocp/release:old")):
            status = webhook.ask(review(hosted_cluster(image), old))["status"]
            assert status["code"] == 403
            assert status["message"].split("\n  ")[1:] == [
                fix, "Run `portcullis image` to see each step of the look-up"]

    with serve(pull_secret("clusters", "other.invalid"), allowHosts=[registry.host, private.host]) as webhook:
        assert_fix(webhook, f"{registry.host}/ocp/release:absent",
                   "Correct the image's name and tag, or push or mirror the image there")
        assert_fix(webhook, f"{registry.host}/ocp/operators:latest", "Name an OpenShift release image")
        assert_fix(webhook, f"{private.host}/ocp/release:new",
                   "Check the image's name, and that the pull secret has an entry that may pull it")
        assert_fix(webhook, f"localhost:{registry.port}/ocp/release:new",
                   f"Use another registry, or have localhost:{registry.port} added to registries.allowHosts")
        assert_fix(webhook, f"{registry.host}/Release", "Correct the image's name")
    with Webhook(tmp_path, config={"registries": {"allowHosts": [registry.host]}}, state=[]) as distrusting:
        assert_fix(distrusting, f"{registry.host}/ocp/release:new",
                   "Have Portcullis trust the registry's CA, in the chart's caBundle or in registries.caFile")


def test_one_tenants_credentials_never_answer_anothers_look_up(serve, private):
    image = f"{private.host}/ocp/release:new"
    wrong = base64.b64encode(b"puller:wrong").decode()
    with serve(pull_secret("a", private.host), pull_secret("b", private.host, wrong)) as webhook:
        assert create(webhook, image, "a/c").keys() == {"uid", "allowed"}
        assert "HTTP 401" in message(create(webhook, image, "b/c"))
        waiting = create(webhook, image, "c/c")
        assert not waiting["allowed"] and "the pull secret c/pull-secret does not exist yet" in message(waiting)
        assert "Create the pull secret before the HostedCluster" in message(waiting)
        assert not any(secret in webhook.log() + webhook.page("/metrics")[1] for secret in (PASSWORD, BASIC, wrong))


def test_tokens_and_redirects_keep_credentials_where_they_belong(serve, registry, tls):
    def issue_token(request):
        scope = urllib.parse.parse_qs(request.path.partition("?")[2])["scope"][0]
        allowed = request.headers["Authorization"] == f"Basic {BASIC}"
        return request.answer(200, json.dumps({"access_token": scope if allowed else "useless"}).encode())

    def guard(request):
        repository = "/".join(request.path.split("/")[2:4])
        if request.headers["Authorization"] != f"Bearer repository:{repository}:pull":
            return request.answer(401, WWW_Authenticate=f'Bearer realm="https://{tokens.host}/t",service="a,b"')
        if "/blobs/" in request.path:
            return request.answer(307, Location=f"https://{storage.host}{request.path}")
        return "?" not in request.path and request.answer(302, Location=request.path + "?again")

    with Front(registry, tls, issue_token) as tokens, Front(registry, tls) as storage, \
            Front(registry, tls, guard) as front, serve(pull_secret("clusters", front.host)) as webhook:
        registry.push_release("ocp/guarded:new", [TAGS_LABEL], host=front.host)
        assert create(webhook, f"{front.host}/ocp/guarded:new").keys() == {"uid", "allowed"}
        assert len(tokens.seen) == 2
        assert [authorization for _, authorization in storage.seen] == [None, None]

        storage.intercept = lambda request: request.answer(
            401, WWW_Authenticate=f'Bearer realm="https://{storage.host}/mine"')
        assert "unresolved" in message(create(webhook, f"{front.host}/ocp/release:new"))
        assert {authorization for _, authorization in storage.seen} == {None}


def test_local_destinations_are_refused_unless_listed(tmp_path, serve, registry, tls):
    with Front(registry, tls) as unlisted:
        with Webhook(tmp_path, state=[]) as defaults:
            assert "loopback or link-local" in message(create(defaults, f"{unlisted.host}/ocp/release:new"))
        url = f"https://{unlisted.host}/x"
        for lure in (lambda request: request.answer(302, Location=url),
                     lambda request: request.answer(401, WWW_Authenticate=f'Bearer realm="{url}"')):
            with Front(registry, tls, lure) as front, serve(allowHosts=[front.host]) as webhook:
                assert "is not in registries.allowHosts" in message(create(webhook, f"{front.host}/a:b"))
        assert unlisted.seen == []


def endless(request, start, block):
    request.answer(200, start, Content_Length=1 << 40)
    for _ in range(1024):
        request.wfile.write(block)
    return True


def hang(request):
    return request.server.closing.wait(60)


def bomb():
    entry = tarfile.TarInfo("zeros")
    entry.size = 1 << 24
    return gzip.compress(entry.tobuf() + bytes(entry.size))


def as_layer(make):
    return lambda request: "/blobs/" in request.path and request.answer(200, make())


def wide_window():
    return subprocess.run([program("zstd"), "--long=27"], input=bytes(1 << 20), capture_output=True, check=True).stdout


def endless_sparse_map():
    """An old GNU sparse entry whose map goes on and on."""
    entry = tarfile.TarInfo("sparse")
    entry.type = tarfile.GNUTYPE_SPARSE
    header = bytearray(entry.tobuf(tarfile.GNU_FORMAT))
    header[386:482], header[482], header[148:156] = b"%011o\0%011o\0" % (0, 0) * 4, 1, b" " * 8
    header[148:156] = b"%06o\0 " % sum(header)
    return gzip.compress(bytes(header) + (b"%011o\0%011o\0" % (0, 0) * 21 + b"\1".ljust(8, b"\0")) * 20000)


FAULTS = {
    "hangs": (hang, "timed out"),
    "429": (lambda request: request.answer(429, b"SECRET BODY", Retry_After=3600), "HTTP 429"),
    "500": (lambda request: request.answer(500, b"SECRET BODY"), "HTTP 500"),
    "not-json": (lambda request: request.answer(200, b"SECRET BODY"), "not valid JSON"),
    "wrong-digest": (lambda request: "/blobs/" in request.path and request.answer(200, payload("a.invalid/b")),
                     "does not match its digest"),
    "endless-manifest": (lambda request: endless(request, b"", bytes(1 << 20)), "larger than the limit"),
    "endless-layer": (lambda request: "/blobs/" in request.path and endless(request, b"", bytes(1 << 20)),
                      "the layer is larger than the limit"),
    "bomb": (lambda request: "/blobs/" in request.path and endless(request, b"", bomb()),
             "the unpacked layer is larger than the limit"),
    "nested-bomb": (as_layer(lambda: gzip.compress(bomb() * 100)), "not a tar archive"),
    "wide-window": (as_layer(wide_window), "too much memory"),
    "sparse-map": (as_layer(endless_sparse_map), "a tar header is larger than the limit"),
}


@pytest.mark.parametrize("fault", ["down", *FAULTS])
def test_a_faulty_registry_leaves_the_image_unresolved(serve, registry, tls, fault):
    intercept, cause = FAULTS.get(fault, (None, "connect to server"))
    with Front(registry, tls, intercept) as front, serve() as webhook, ThreadPoolExecutor(1) as pool:
        at_rest = webhook.memory_mib("VmHWM")
        image = f"{front.host if intercept else f'127.0.0.1:{free_port()}'}/ocp/release:new"
        creating = pool.submit(create, webhook, image, timeout="2s" if fault == "hangs" else "30s")

        old = hosted_cluster(image)
        new = copy.deepcopy(old)
        new["metadata"].update(finalizers=["hypershift.openshift.io/finalizer"], annotations={"a": "b"})
        for meanwhile in (review(new, old), review(role("r"))):
            assert webhook.ask(meanwhile).keys() == {"uid", "allowed"}

        refusal = message(creating.result())
        assert "is unresolved" in refusal and cause in refusal
        assert ("A retry may work" in refusal) == (fault in ("down", "hangs", "429", "500"))
        assert "SECRET" not in refusal and UNSUPPORTED not in refusal
        assert SANITIZER or webhook.memory_mib("VmHWM") < at_rest + 30


def test_a_passing_fault_is_retried(serve, registry, tls):
    statuses = [429, 503]
    with Front(registry, tls, lambda request: statuses and request.answer(statuses.pop())) as front, serve() as webhook:
        assert create(webhook, f"{front.host}/ocp/release:new")["allowed"] and not statuses


def test_reviews_share_one_fetch_which_outlives_them(serve, registry, tls):
    top = payload(f"{registry.host}/ocp/operators:supporting")
    registry.push("ocp/operators:supporting", labels=[TAGS_LABEL])
    registry.push("ocp/large:new", [layer({"base": os.urandom(1 << 20)}), top])
    with Front(registry, tls, lambda request: not request.server.closing.wait(60)) as front, serve() as webhook:
        image = f"{front.host}/ocp/large:new"
        with ThreadPoolExecutor(20) as pool:
            answers = list(pool.map(lambda i: create(webhook, image, f"ns{i % 5}/c", "1s"), range(20)))
        assert all("timed out" in message(answer) for answer in answers)

        front.closing.set()
        wait_until(lambda: webhook.metric("image_cache_entries") == 1)
        assert create(webhook, image)["allowed"]
        wait_until(lambda: webhook.metric("image_lookups_total", outcome="timed_out") > 0)
        assert len(front.seen) == 2 and front.bytes_sent < 10_000

        untagged = hosted_cluster(f"{front.host}/other:1")
        del untagged["spec"]["platform"]["gcp"]["resourceTags"]
        assert webhook.ask(review(untagged))["allowed"] and len(front.seen) == 2


def test_those_who_wait_for_one_image_do_not_hold_up_another(serve, registry, tls):
    with Front(registry, tls, hang) as front, serve() as webhook:
        with ThreadPoolExecutor(40) as pool:
            answers = list(pool.map(lambda i: create(webhook, f"{front.host}/a:b", f"ns{i}/c", "1s"), range(40)))
        assert all("timed out" in message(answer) for answer in answers)
        assert create(webhook, f"{registry.host}/ocp/release:new", timeout="5s")["allowed"]


@pytest.mark.release_only
@pytest.mark.parametrize("filler", ["," * 250_000, "a" * 3_000_000], ids=["values", "bytes"])
def test_large_reviews_that_wait_for_a_registry_leave_room_for_rbac(serve, registry, tls, filler):
    def padded(item):
        item["metadata"]["annotations"] = {"filler": filler}
        return review(item)

    with Front(registry, tls, hang) as front, serve() as webhook, ThreadPoolExecutor(16) as pool:
        waiting = padded(hosted_cluster(f"{front.host}/a:b"))
        answers = [pool.submit(webhook.ask, waiting, "/validate?timeout=8s") for _ in range(16)]
        wait_until(lambda: sum(each.done() for each in answers) >= 12)
        assert webhook.ask(padded(role("a/r")))["allowed"]
        assert not all(each.done() for each in answers)
        assert all("timed out" in message(each.result()) for each in answers)


def test_a_real_payload_and_the_image_annotation(serve, registry):
    references = data("hypershift/image-references.json").read_bytes()
    [operator] = [tag["from"]["name"] for tag in json.loads(references)["spec"]["tags"] if tag["name"] == "hypershift"]
    registry.push("ocp/real:4.12", [layer({"./release-manifests/image-references": references}), layer({"a": b""})])
    with serve(knownImages=[{"image": operator}]) as webhook:
        release = hosted_cluster(f"{registry.host}/ocp/real:4.12")
        assert f"the image {operator} of release" in message(webhook.ask(review(release)))
        pinned = registry.push("ocp/operators:pinned", labels=[TAGS_LABEL])
        release["metadata"]["annotations"] = {IMAGE_ANNOTATION: f"{registry.host}/ocp/operators@{pinned['digest']}"}
        assert webhook.ask(review(release))["allowed"]


def test_the_image_command_shows_each_step(tmp_path, registry, private, tls):
    (tmp_path / "secret.json").write_text(json.dumps(pull_secret("clusters", private.host)))
    (tmp_path / "config.yaml").write_text(yaml.dump(
        settings(tls, mirrors=[{"source": ELSEWHERE, "mirrors": [f"{registry.host}/empty", private.host]}])))
    done = portcullis("image", f"{ELSEWHERE}/ocp/release:new", "--pull-secret=clusters/pull-secret",
                      "--config", tmp_path / "config.yaml", "--state", tmp_path / "secret.json")
    assert done.returncode == 0 and BASIC not in done.stdout
    for step in ("HTTP 404", f"from the mirror {private.host}/ocp/release:new, with the pull secret's entry",
                 "manifest: sha256:", "the payload's hypershift tag is", TAGS_LABEL):
        assert step in done.stdout


def test_the_proxy_variables(tmp_path, registry, tls):
    registry.push("ocp/operators:proxied", labels=[TAGS_LABEL])
    (tmp_path / "config.yaml").write_text(yaml.dump(settings(tls, allowHosts=[ELSEWHERE])))
    with Relay(registry.port) as proxy:
        done = portcullis("image", "--cpo", f"{ELSEWHERE}/ocp/operators:proxied", "--config", tmp_path / "config.yaml",
                          env={"HTTPS_PROXY": f"http://127.0.0.1:{proxy.port}"})
    assert TAGS_LABEL in done.stdout and proxy.tunnels == [f"{ELSEWHERE}:443"]


def test_a_name_that_could_not_be_checked_is_never_reached_directly(registry):
    with Relay(registry.port) as proxy:
        portcullis("image", f"{ELSEWHERE}/a:b",
                   env={"HTTPS_PROXY": f"http://127.0.0.1:{proxy.port}", "NO_PROXY": ELSEWHERE})
    assert proxy.tunnels == [f"{ELSEWHERE}:443"]
