"""With a real API server: large clusters, a busy watch, and what a write costs."""

import base64
import contextlib
import copy
import http.client
import os
import random
import statistics
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.control_plane import ControlPlane
from harness.objects import binding, namespace, role, rule
from harness.processes import free_port, portcullis, wait_until
from harness.webhook import Webhook

from . import workload
from .load import CLIENT_CPU, ON_SERVER_CPU, SERVER_CPU, Load, compact, header, measure, row
from .reviews import opa, url

ADMISSION = "admissionregistration.k8s.io/v1"


def store(cluster: ControlPlane, objects: list[dict]) -> None:
    """Straight into etcd, from where the API server serves them. Its own API would take minutes."""
    def put(item: dict) -> dict:
        metadata = {**item["metadata"], "uid": str(uuid.uuid4())}
        prefix = f"/registry/{item['kind'].lower()}s"
        key = "/".join(filter(None, [prefix, metadata.get("namespace"), metadata["name"]]))
        return {"requestPut": {"key": base64.b64encode(key.encode()).decode(),
                               "value": base64.b64encode(compact({**item, "metadata": metadata}).encode()).decode()}}

    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", cluster.etcd_port)) as etcd:
        for first in range(0, len(objects), 100):
            etcd.request("POST", "/v3/kv/txn", compact({"success": [put(each) for each in objects[first:first + 100]]}))
            reply = etcd.getresponse()
            body = reply.read()
            assert reply.status == 200, body


@contextlib.contextmanager
def churning(cluster: ControlPlane, roles: list[dict]) -> Iterator[None]:
    """Rewrites 500 roles a second, and prints the rate that it reached."""
    stop, start, chance = threading.Event(), time.monotonic(), random.Random(5)
    changes = 0

    def rewrite() -> None:
        nonlocal changes
        while changes < 100_000 and not stop.wait(max(0.0, start + changes / 500 - time.monotonic())):
            store(cluster, chance.sample(roles, 5))
            changes += 5

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()
        assert changes / (time.monotonic() - start) > 475, "the writer fell behind"


def median_ms(webhook: Webhook, reviews: list[dict], allowed: bool) -> float:
    """One at a time, as the client sees it."""
    times = []
    with contextlib.closing(webhook.connect()) as connection:
        for each in reviews:
            start = time.perf_counter()
            answer = webhook.ask(each, connection=connection)
            times.append(time.perf_counter() - start)
            assert answer["allowed"] == allowed and answer.get("status", {}).get("code", 403) == 403, answer
    return statistics.median(times) * 1000


def follow(folder: Path, roles: int) -> None:
    """Prints the row for one size of cluster."""
    state = workload.cluster_state(roles)
    with ControlPlane(folder) as cluster, contextlib.ExitStack() as servers:
        cluster.stop_api_server()
        store(cluster, state)
        cluster.start_api_server()
        start = time.monotonic()
        ours = servers.enter_context(
            Webhook(folder, "--threads=1", "--kubeconfig", cluster.kubeconfig, launcher=ON_SERVER_CPU))
        ready = time.monotonic() - start
        wait_until(lambda: ours.metric("audit_timestamp_seconds"))
        memory = ours.memory_mib()
        denial = median_ms(ours, workload.escalating(), False)
        bodies = workload.small(roles // 10, 5000)
        # One connection, which leaves wrk's core time to run etcd and the API server.
        quiet, loaded = measure(Load(ours, url(ours), bodies, connections=1), Load(ours, url(ours), bodies))
        with churning(cluster, [each for each in state if each["kind"] == "Role"]):
            [busy] = measure(Load(ours, url(ours), bodies, connections=1))
        start = time.monotonic()
        assert portcullis("audit", "--kubeconfig", cluster.kubeconfig).returncode == 0
        row(size_of(roles), f"{ready:.2f}", memory, f"{denial:.2f}", loaded.cpu_us, quiet.p99_us, busy.p99_us,
            f"{time.monotonic() - start:.2f}")


def size_of(roles: int) -> str:
    return f"{roles:,} + {roles * 13 // 10:,}"


def at_scale(folder: Path) -> None:
    header("Roles + bindings", "Ready, s", "Memory, MiB", "A denial, ms", "Server CPU, µs", "p99, µs",
           "At 500 changes/s", "Live `audit`, s")
    for roles in (40, 10_000, 100_000):
        follow(folder / str(roles), roles)


def relay(folder: Path) -> None:
    """What it costs a review to arrive at the replica that does not hold the Lease."""
    with ControlPlane(folder / "cluster") as cluster, contextlib.ExitStack() as stack:
        cluster.create(*(namespace(f"tenant-{i}") for i in range(4)), *workload.cluster_state(40))
        replicas = []
        for port in (free_port(), free_port()):
            replicas.append(stack.enter_context(Webhook(
                folder, "--threads=1", "--kubeconfig", cluster.kubeconfig, "--lease=default/portcullis",
                f"--advertise=127.0.0.1:{port}", port=port, tls=cluster.tls, launcher=ON_SERVER_CPU)))
            wait_until(lambda: replicas[0].metric("lease_held"))
        header("A 5-rule Role, sent to", "That replica's CPU, µs", "Median as the client sees it, µs")
        costs = measure(*(Load(each, url(each), workload.small()) for each in replicas))
        for title, replica, cost in zip(("The holder", "The other replica"), replicas, costs):
            row(title, cost.cpu_us, round(median_ms(replica, workload.small(), True) * 1000))
        assert replicas[1].metric("decided_alone_total") == 0


def through_the_api_server(folder: Path) -> None:
    os.sched_setaffinity(0, {SERVER_CPU, CLIENT_CPU})
    with ControlPlane(folder / "cluster") as cluster:
        cluster.create(*(namespace(f"tenant-{i}") for i in range(4)), *workload.cluster_state(40))
        with Webhook(folder, "--threads=1", "--kubeconfig", cluster.kubeconfig) as ours, \
                opa(folder, ours.tls) as theirs:
            for process in (ours, theirs):
                subprocess.run(["taskset", "-apc", f"{SERVER_CPU},{CLIENT_CPU}", str(process.child.pid)],
                               check=True, capture_output=True)
            compare_admission(cluster, ours, url(theirs, "/"))
    os.sched_setaffinity(0, {CLIENT_CPU})


def confined(item: dict, number: int) -> dict:
    name = f"setup-{number}"
    item = copy.deepcopy({**item, "metadata": {"name": name}})
    for scope in item.get("webhooks", []) + [item.get("spec", {}).get("matchConstraints", {})]:
        scope["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": name}}
    if "policyName" in item.get("spec", {}):
        item["spec"]["policyName"] = name
    return item


def compare_bursts(cluster: ControlPlane, setups: dict[str, list[dict]]) -> None:
    print()
    header("500 Roles stored in parallel", "Median of three, s")
    times: dict[str, list[float]] = {title: [] for title in setups}
    with ThreadPoolExecutor(100) as pool:
        for attempt in range(3):
            for number, title in enumerate(setups):
                roles = [role(f"setup-{number}/burst-{attempt}-{i}", *each["rules"])
                         for i, each in enumerate(workload.small_roles())]
                start = time.perf_counter()
                assert set(pool.map(lambda each: cluster.post(each, user=workload.OPERATOR)[0], roles)) == {201}
                times[title].append(time.perf_counter() - start)
    for title, samples in times.items():
        row(title, f"{statistics.median(samples):.2f}")


def median_writes(cluster: ControlPlane, titles: list[str], user: str) -> dict[str, float]:
    times: dict[str, list[float]] = {title: [] for title in titles}
    turns, chance = list(enumerate(titles)), random.Random(6)
    for each in workload.small_roles(count=1000):
        chance.shuffle(turns)
        for number, title in turns:
            each["metadata"]["namespace"] = f"setup-{number}"
            start = time.perf_counter()
            status, body, _ = cluster.post(each, "?dryRun=All", user=user)
            times[title].append((time.perf_counter() - start) * 1e6)
            assert status == 201, body
    return {title: statistics.median(samples) for title, samples in times.items()}


def compare_admission(cluster: ControlPlane, ours: Webhook, opa_url: str) -> None:
    cluster.create(binding("deployer", role("cluster-admin"), user=workload.DEPLOYER))
    shipped = cluster.register(ours)
    for each in shipped:
        cluster.delete(each)
    [validating] = [each for each in shipped if each["kind"].startswith("Validating")]
    [hook] = [each for each in validating["webhooks"] if each["name"].startswith("rbac.")]
    bare = {key: value for key, value in hook.items() if key != "matchConditions"}
    to_opa = {"clientConfig": {**hook["clientConfig"], "url": opa_url}}
    policy = [
        {"apiVersion": ADMISSION, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "p"}, "spec": {
            "matchConstraints": {"resourceRules": hook["rules"]}, "validations": [{
                "expression": "object.rules.all(r, r.apiGroups.all(g, g != 'route.openshift.io'))"}]}},
        {"apiVersion": ADMISSION, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": "p"},
         "spec": {"policyName": "p", "validationActions": ["Deny"]}}]
    setups: dict[str, list[dict]] = {
        "No webhook": [],
        "Portcullis, as the chart registers it": shipped,
        "Portcullis, one webhook with no `matchConditions`": [{**validating, "webhooks": [bare]}],
        "OPA, one webhook with no `matchConditions`": [{**validating, "webhooks": [{**bare, **to_opa}]}],
        "OPA, one webhook with Portcullis's `matchConditions`": [{**validating, "webhooks": [{**hook, **to_opa}]}],
        "ValidatingAdmissionPolicy, platform rule alone": policy,
    }
    # Each setup applies to one namespace, so that they can take turns and drift affects all alike.
    for number, objects in enumerate(setups.values()):
        cluster.create(namespace(f"setup-{number}"), *(confined(each, number) for each in objects))
        foreign = role(f"setup-{number}/foreign", rule("route.openshift.io", "routes", "get"))
        wait_until(lambda: (cluster.post(foreign, "?dryRun=All")[0] != 201) == bool(objects))
    header("Dry-run write of a 5-rule Role, µs", "By a writer who may escalate", "Added", "By another", "Added")
    writers = [median_writes(cluster, list(setups), user) for user in (workload.DEPLOYER, workload.OPERATOR)]
    for title in setups:
        row(title, *(round(cell) for each in writers for cell in (each[title], each[title] - each["No webhook"])))
    compare_bursts(cluster, setups)
    inside = ours.metric("review_duration_seconds_sum") / ours.metric("review_duration_seconds_count")
    print(f"\nOf each call, Portcullis takes {inside * 1e6:.0f} µs from the request's arrival to its answer.")
