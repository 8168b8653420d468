"""What could not be judged is refused, in a way that clients retry."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.front import Front
from harness.gate import Gate, helm_install
from harness.objects import RBAC, binding, namespace, review, role, rule
from harness.processes import wait_until
from harness.webhook import Webhook, warnings

pytestmark = pytest.mark.concurrent

PODS, SECRETS = rule("", "pods", "get"), rule("", "secrets", "get")
ANONYMOUS_ADMIN = binding("anonymous", role("cluster-admin"), user="system:anonymous")


def is_confirmation(line):
    return "?" not in line and "/leases/" not in line


@pytest.fixture(scope="module")
def shared_gate(cluster, tmp_path_factory):
    with Gate(cluster, tmp_path_factory.mktemp("gate")) as gate:
        yield gate


@pytest.fixture
def gate(shared_gate):
    yield shared_gate
    shared_gate.api.fault, shared_gate.api.watch_lag = lambda line: None, 0


@pytest.mark.parametrize("status", [500, 503, 504])
def test_a_failed_read_is_tried_again(gate, cluster, status):
    failures = iter([status] * 3)
    gate.api.fault = lambda line: next(failures, None) if "/clusterroles/" in line else None
    assert cluster.post(ANONYMOUS_ADMIN)[0] == 403
    assert next(failures, None) is None


def test_so_is_one_on_a_connection_that_has_gone_silent(gate, cluster):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cluster.post(ANONYMOUS_ADMIN)[0], range(16))) == {403}
    gate.api.silenced_at = time.monotonic()
    assert wait_until(lambda: (status := cluster.post(ANONYMOUS_ADMIN)[0]) != 503 and [status]) == [403]
    assert not cluster.get(ANONYMOUS_ADMIN)


def test_a_denial_that_is_never_confirmed_is_refused_for_a_retry(gate, cluster):
    [replica] = gate.replicas
    gate.api.fault = lambda line: 500 if is_confirmation(line) else None
    before = replica.metric("unjudged_total", cause="unconfirmed", verdict="denied")
    status, body, _ = cluster.post(ANONYMOUS_ADMIN)
    assert (status, body["details"]) == (503, {"retryAfterSeconds": 1})
    assert "the API server did not confirm it in time; try again\n[rbac-exposure]" in body["message"]
    assert replica.metric("unjudged_total", cause="unconfirmed", verdict="denied") == before + 1
    wait_until(lambda: replica.events("unjudged")[-1]["object"] == "ClusterRoleBinding anonymous")

    escalation = replica.ask(review(role("default/r", PODS), user="nobody"), "/validate?timeout=1s")
    assert escalation["allowed"] and "left to the API server" in warnings(escalation)


def test_a_caller_who_leaves_cancels_its_review_and_none_takes_a_thread(gate):
    [replica] = gate.replicas
    gate.api.fault = lambda line: 500 if is_confirmation(line) else None
    threads = len(list(Path(f"/proc/{replica.child.pid}/task").iterdir()))
    before = replica.metric("errors_total", reason="caller_left")
    connections = [replica.connect() for _ in range(50)]
    for connection in connections:
        connection.request("POST", "/validate?timeout=30s", json.dumps(review(ANONYMOUS_ADMIN)))
    assert replica.ask(review(role("harmless", PODS)))["allowed"]
    assert len(list(Path(f"/proc/{replica.child.pid}/task").iterdir())) == threads
    for connection in connections:
        connection.sock.shutdown(socket.SHUT_RDWR)
        connection.close()
    wait_until(lambda: replica.metric("errors_total", reason="caller_left") == before + 50, 10)


@pytest.mark.parametrize("client", ["kubectl", "helm"])
def test_clients_ride_out_a_stall_by_their_own_retries(gate, cluster, tmp_path, client):
    """A crowd's binding to a role that the cache has not seen needs the API server."""
    reader = role(f"default/{client}", PODS)
    everyone = binding(f"default/{client}", reader, group="system:authenticated")
    end = []

    def stall(line):
        # Longer than one review may wait, and counted from when the first one needs it.
        end.append(end[0] if end else time.monotonic() + 5)
        return max(0.0, end[0] - time.monotonic())

    gate.api.fault = lambda line: stall(line) if is_confirmation(line) else None
    before = gate.metric("unjudged_total", verdict="denied")
    done = cluster.apply(everyone) if client == "kubectl" else helm_install(cluster, [everyone], tmp_path)
    assert done.returncode == 0, done.stderr
    assert gate.metric("unjudged_total", verdict="denied") > before


@pytest.mark.release_only
def test_a_flood_of_forbidden_bindings_admits_none(gate, cluster):
    account = "system:serviceaccount:default:flooder"
    reader, binder = role("flood-reader", SECRETS), role("flood-binder", rule(RBAC, "rolebindings", "create"))
    cluster.create(reader, binder, binding("flood-reader", reader, user=account),
                   binding("flood-binder", binder, user=account))
    cluster.await_access(account, "create", "rolebindings")
    with ThreadPoolExecutor(100) as pool:
        def create(item, user=None):
            return cluster.post(item, user=user)[0]

        roles = [role(f"flood-{i}/reader", SECRETS) for i in range(400)]
        assert set(pool.map(create, (namespace(f"flood-{i}") for i in range(400)))) == {201}
        assert set(pool.map(create, roles)) == {201}
        statuses = set(pool.map(lambda i: create(binding(f"flood-{i}/all", roles[i], group="system:authenticated"),
                                                 account), range(400)))
    assert {403} <= statuses <= {403, 429, 503}


def test_a_role_that_is_slow_to_read_does_not_slip_past_its_binding(fresh_cluster, tmp_path):
    with Front(fresh_cluster.tls, fresh_cluster.port) as api:
        kubeconfig = fresh_cluster.write_kubeconfig("fronted", {"token": fresh_cluster.token}, api.port)
        with Webhook(tmp_path, "--kubeconfig", kubeconfig) as webhook:
            api.watch_lag, api.fault = 5, lambda line: 0.6 if is_confirmation(line) else None
            fresh_cluster.create(unseen := role("unseen", SECRETS))
            assert webhook.ask(review(binding("b", unseen, user="system:anonymous")))["status"]["code"] == 403
