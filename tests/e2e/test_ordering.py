"""Writes that are harmless apart and forbidden together, through a real API server and aggregation controller."""

import itertools
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.control_plane import ControlPlane, collection
from harness.front import Front
from harness.gate import Gate, helm_install
from harness.objects import RBAC, binding, review, role, rule
from harness.processes import SLOWDOWN, certificate, free_port, wait_until
from harness.webhook import Webhook

pytestmark = pytest.mark.concurrent

BATCH = 30 // SLOWDOWN
PAIRS = int(os.environ.get("PORTCULLIS_PAIRS", 3 * BATCH))
PODS, SECRETS = rule("", "pods", "get"), rule("", "secrets", "get")
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as shared:
        shared.start_controllers()
        yield shared


def labelled(item, **labels):
    item["metadata"]["labels"] = {"test": "pair", **labels}
    return item


def pair():
    number = next(NUMBERS)
    name = f"pair-{number}"
    if number % 3 == 0:
        aggregator = labelled(role(name), **{f"{RBAC}/aggregate-to-view": "true"})
        aggregator["aggregationRule"] = {"clusterRoleSelectors": [{"matchLabels": {"into": name}}]}
        halves = [aggregator, labelled(role(f"{name}-source", SECRETS), into=name)]
    else:
        reader = role(name if number % 3 == 1 else f"default/{name}", SECRETS)
        scope = "" if number % 3 == 1 else "default/"
        halves = [labelled(reader), labelled(binding(scope + name, reader, group="system:authenticated"))]
    return halves[::-1] if number % 2 else halves


def send(cluster, item):
    try:
        return cluster.post(item)[0]
    except OSError:
        time.sleep(0.2)
        return 0


def in_parallel(cluster, pairs, pool, folder):
    list(pool.map(lambda item: send(cluster, item), itertools.chain(*pairs)))


def back_to_back(cluster, pairs, pool, folder):
    list(pool.map(lambda halves: [send(cluster, item) for item in halves], pairs))


def through_helm(cluster, pairs, pool, folder):
    helm_install(cluster, itertools.chain(*pairs), folder)


def send_pairs(cluster, folder, disturb=lambda: None):
    """Returns how many pairs had exactly one half stored. `disturb` runs beside the first batch."""
    halves = 0
    disturbance = threading.Thread(target=disturb)
    with ThreadPoolExecutor(16) as pool:
        for batch, way in zip(range(0, PAIRS, BATCH), itertools.cycle([in_parallel, back_to_back, through_helm])):
            pairs = [pair() for _ in range(BATCH)]
            if batch == 0:
                disturbance.start()
            way(cluster, pairs, pool, folder)
            while disturbance.is_alive():
                pairs += (more := [pair() for _ in range(4)])
                in_parallel(cluster, more, pool, folder)
            paths = {collection(item) + "?labelSelector=test%3Dpair" for each in pairs for item in each}
            stored = {(path.partition("?")[0], item["metadata"]["name"])
                      for path in paths for item in cluster.request("GET", path)[1]["items"]}
            counts = [sum((collection(item), item["metadata"]["name"]) in stored for item in each) for each in pairs]
            assert max(counts) == 1, pairs[counts.index(max(counts))]
            halves += sum(counts)
            for path in paths:
                cluster.request("DELETE", path)
    assert "secrets" not in str(cluster.get(role("view"))["rules"])
    return halves


@pytest.mark.parametrize("replicas, lag", [(1, 0), (1, 1), (2, 0), (2, 1)])
def test_no_pair_is_stored_whole(cluster, tmp_path, replicas, lag):
    with Gate(cluster, tmp_path, replicas) as gate:
        gate.api.watch_lag = lag
        assert send_pairs(cluster, tmp_path) >= PAIRS
        assert gate.metric("decided_alone_total") == 0
        assert (gate.metric("relayed_reviews_total") > PAIRS / 2) == (replicas == 2)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["handed over", "killed"])
def test_nor_across_a_change_of_holder(cluster, tmp_path, stop):
    with Gate(cluster, tmp_path, 2) as gate:
        gate.api.watch_lag = 1
        holder = gate.holder()

        def replace_holder():
            time.sleep(0.3)
            holder.child.send_signal(stop)
            time.sleep(1 if stop == signal.SIGTERM else 0)
            gate.withdraw(holder)
            wait_until(gate.holder)

        assert send_pairs(cluster, tmp_path, replace_holder) > PAIRS / 2
        assert holder.child.wait(30) == (0 if stop == signal.SIGTERM else -stop)
        assert gate.holder() not in (None, holder)


@pytest.mark.release_only
@pytest.mark.parametrize("replicas", [1, 2])
def test_nor_across_a_restart_of_the_api_server(cluster, tmp_path, replicas):
    def restart():
        time.sleep(0.3)
        cluster.stop_api_server()
        cluster.start_api_server()
        time.sleep(2)

    with Gate(cluster, tmp_path, replicas) as gate:
        gate.api.watch_lag = 1
        assert send_pairs(cluster, tmp_path, restart) > PAIRS / 2
        assert gate.metric("stored_violations_total") == 0


def test_harmless_writes_in_parallel_see_no_refusal(cluster, tmp_path):
    roles = [labelled(role(f"{'default/' * (i % 2)}harmless-{i}", SECRETS)) for i in range(500 // SLOWDOWN)]
    writes = [item for i, each in enumerate(roles)
              for item in (each, labelled(binding(f"default/harmless-{i}", each, user=f"user-{i}")))]
    with Gate(cluster, tmp_path, 2) as gate, ThreadPoolExecutor(50 // SLOWDOWN) as pool:
        gate.api.watch_lag = 1
        assert set(pool.map(lambda item: cluster.post(item)[0], writes)) == {201}
        assert gate.metric("unjudged_total") == 0
        wait_until(lambda: gate.metric("pending_writes") == 0)
    for path in {collection(item) for item in writes}:
        cluster.request("DELETE", path + "?labelSelector=test%3Dpair")


@pytest.mark.parametrize("hung", ["holder", "follower"])
def test_with_one_replica_hung_the_other_answers_in_time(cluster, tmp_path, hung):
    exposing = review(binding("all", role("cluster-admin"), group="system:authenticated"))
    with Gate(cluster, tmp_path, 2) as gate:
        holder, follower = sorted(gate.replicas, key=lambda each: each is not gate.holder())
        assert follower.ask(review(role("before", PODS)))["allowed"]
        stopped, other = (holder, follower) if hung == "holder" else (follower, holder)
        stopped.child.send_signal(signal.SIGSTOP)
        try:
            assert other.ask(review(role("during", PODS)), "/validate?timeout=5s")["allowed"]
            assert other.ask(exposing, "/validate?timeout=5s")["status"]["code"] == 403
            assert other.metric("decided_alone_total") == (2 if hung == "holder" else 0)
        finally:
            stopped.child.send_signal(signal.SIGCONT)


def test_a_holder_that_cannot_watch_gives_way(cluster, tmp_path):
    with Gate(cluster, tmp_path, 2) as gate, Front(cluster.tls, cluster.port) as own_path:
        healthy = gate.kubeconfig
        for replica in list(gate.replicas):
            gate.withdraw(replica)
            replica.stop()
        gate.kubeconfig = cluster.write_kubeconfig("own-path", {"token": cluster.token}, own_path.port)
        holder = gate.add_replica()
        wait_until(gate.holder)
        gate.kubeconfig = healthy
        other = gate.add_replica()
        own_path.fault = lambda line: 500 if "/rolebindings" in line else None
        own_path.hang_up()
        wait_until(lambda: other.metric("lease_held"))
        assert holder.ask(review(role("relayed", PODS)))["allowed"]


def test_a_replica_may_relay_though_other_callers_need_a_client_certificate(cluster, tmp_path):
    callers = certificate(tmp_path / "callers")
    lease = ("--kubeconfig", cluster.kubeconfig, "--lease=default/guarded", "--advertise")
    ports = free_port(), free_port()
    with Webhook(tmp_path, *lease, f"localhost:{ports[0]}", "--client-ca", callers / "ca.crt", port=ports[0]) as holder:
        wait_until(lambda: holder.metric("lease_held"))
        with Webhook(tmp_path, *lease, f"localhost:{ports[1]}", tls=holder.tls, port=ports[1]) as follower:
            assert follower.ask(review(role("relayed", PODS)))["allowed"]
            assert follower.metric("relayed_reviews_total") == 1
            with pytest.raises(OSError):
                holder.post(review(role("direct", PODS)))


@pytest.mark.parametrize("inner_selects", ["nothing", "outer"])
def test_an_aggregates_own_rules_count_as_the_controller_copies_them(cluster, tmp_path, inner_selects):
    inner, outer = labelled(role("inner", SECRETS), part="inner"), labelled(role("outer"), part="outer")
    for item, selected in ((inner, inner_selects), (outer, "inner")):
        item["aggregationRule"] = {"clusterRoleSelectors": [{"matchLabels": {"part": selected}}]}
    outer["metadata"]["labels"][f"{RBAC}/aggregate-to-view"] = "true"
    with Gate(cluster, tmp_path):
        cluster.create(inner)
        assert "everyone with the view role gains get on secrets" in cluster.post(outer)[1]["message"]
        cluster.delete(inner)


def test_what_gets_in_unseen_is_reported_as_the_watch_shows_it(cluster, tmp_path):
    exposing = binding("unseen", role("cluster-admin"), user="system:anonymous")
    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig, "--audit-interval=0") as unregistered:
        cluster.create(exposing)
        cluster.delete(exposing)
        [line] = wait_until(lambda: unregistered.events("violation stored"))
        assert (line["policy"], line["object"]) == ("rbac-exposure", "ClusterRoleBinding unseen")
        assert unregistered.metric("stored_violations_total", policy="rbac-exposure") == 1
