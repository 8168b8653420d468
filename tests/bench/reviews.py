"""Server CPU for each review, beside OPA and the floor."""

import copy
import socket
from pathlib import Path

from harness.control_plane import ControlPlane
from harness.objects import RBAC, TAGS_LABEL, binding, hosted_cluster, load_all, namespace, review, role
from harness.processes import BUILD, Process, data, free_port, program
from harness.webhook import Webhook

from . import workload
from .load import ALLOWED, DENIED, ON_SERVER_CPU, Load, compact, header, measure, row


class Peer(Process):
    """Another server on the server's core. `{}` in an argument stands for its address."""

    def __init__(self, folder: Path, *arguments: object):
        self.port = free_port()
        address = f"127.0.0.1:{self.port}"
        super().__init__([*ON_SERVER_CPU, *(str(each).replace("{}", address) for each in arguments)],
                         folder / f"{self.port}.log")
        self.await_ready(self.listens)

    def listens(self) -> bool:
        with socket.create_connection(("127.0.0.1", self.port)):
            return True


def opa(folder: Path, tls: Path) -> Peer:
    grants: dict[str, dict] = {}
    for rule in workload.HELD:
        for resource in rule["resources"]:
            grants.setdefault(rule["apiGroups"][0], {})[resource] = dict.fromkeys(rule["verbs"], True)
    by_user = {f"user:{name}": {"*": grants} for name in (workload.OPERATOR, workload.DEPLOYER)}
    (folder / "data.json").write_text(compact({"grants": by_user, "absent": {"route.openshift.io": True}}))
    return Peer(folder, program("opa"), "run", "--server", "--skip-version-check", "--addr={}", "--log-level=error",
                "--optimize-store-for-read-speed",
                f"--tls-cert-file={tls / 'tls.crt'}", f"--tls-private-key-file={tls / 'tls.key'}",
                data("../bench/baseline.rego"), folder / "data.json")


def serve(folder: Path, state: list[dict], **config: object) -> Webhook:
    return Webhook(folder, "--threads=1", config={"platform": "kubernetes", **config}, launcher=ON_SERVER_CPU,
                   state=load_all(data("corpus/kubernetes-bootstrap.yaml")) + state)


def url(server: Webhook | Peer, path: str = "/validate") -> str:
    return f"https://127.0.0.1:{server.port}{path}"


def against_opa(folder: Path) -> None:
    """Live, no write is a dry run. A denial then waits for the API server, so it is timed from files."""
    state = workload.cluster_state(40)
    with ControlPlane(folder / "cluster") as cluster:
        cluster.create(*(namespace(f"tenant-{i}") for i in range(4)), *state)
        with Webhook(folder, "--threads=1", "--kubeconfig", cluster.kubeconfig, launcher=ON_SERVER_CPU) as live, \
                serve(folder, state) as offline, opa(folder, live.tls) as theirs, \
                Peer(folder, BUILD / "tests/floor", "{}", live.tls / "tls.crt", live.tls / "tls.key") as floor:
            header("Review", "Portcullis, µs", "OPA, µs", "Times OPA", "Floor, µs", "Portcullis p99, µs")
            for title, ours, bodies, verdict in [
                    ("5-rule Role", live, workload.small(), ALLOWED),
                    ("100 small rules, applied, create", live, workload.applied(False), ALLOWED),
                    ("100 small rules, applied, update", live, workload.applied(True), ALLOWED),
                    ("100 wide rules, update", live, workload.large(), ALLOWED),
                    ("5-rule Role, from files", offline, workload.small(), ALLOWED),
                    ("100 wide rules, update, from files", offline, workload.large(), ALLOWED),
                    ("5-rule Role, denied, from files", offline, workload.escalating(), DENIED)]:
                mine, other, least = measure(Load(ours, url(ours), bodies, verdict),
                                             Load(theirs, url(theirs, "/"), bodies, verdict),
                                             Load(floor, url(floor), bodies))
                size = sum(len(compact(body)) for body in bodies) / len(bodies) / 1000
                row(f"{title}, {size:.1f} kB", mine.cpu_us, other.cpu_us, other.cpu_us / mine.cpu_us,
                    least.cpu_us, mine.p99_us)
            assert offline.metric("log_lines_dropped_total") == 0


def other_interfaces(folder: Path) -> None:
    corpus = [item for path in sorted(data("corpus").glob("*.yaml")) for item in load_all(path)
              if item["apiVersion"].startswith(RBAC)]
    known = {"knownImages": [{"image": "release.invalid/a:1", "labels": [TAGS_LABEL]}]}
    with serve(folder, workload.cluster_state(40), registries=known) as ours:
        header("Call", "Server CPU, µs", "p99, µs")
        largest = sorted(corpus, key=lambda item: len(compact(item)))[-5:]
        bindings = [workload.as_sent(binding(f"tenant-{i % 4}/b{i}", role(f"tenant-{i % 4}/role-{i % 10}"), user="u"))
                    for i in range(500)]
        loads = {
            "The corpus's roles and bindings, from an administrator":
                Load(ours, url(ours), [review(item) for item in corpus], '"allowed"'),
            "Its five largest, denied to a tenant":
                Load(ours, url(ours), [workload.as_sent(copy.deepcopy(item)) for item in largest], DENIED),
            "RoleBinding": Load(ours, url(ours), bindings),
            "DELETE": Load(ours, url(ours), [workload.as_sent(None, each) for each in workload.small_roles()]),
            "HostedCluster": Load(ours, url(ours), [review(hosted_cluster("release.invalid/a:1"))]),
            "`/preflight`": Load(ours, url(ours, "/preflight"), workload.small()),
            "A new TLS connection and one review":
                Load(ours, url(ours), workload.small(), keep_alive=False, connections=4),
            "`/metrics`": Load(ours, f"http://127.0.0.1:{ours.metrics_port}/metrics", [], "portcullis_", connections=1),
        }
        for title, cost in zip(loads, measure(*loads.values())):
            row(title, cost.cpu_us, cost.p99_us)
