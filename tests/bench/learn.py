"""How fast `learn` reads an audit log on one core, and in how much memory."""

import random
import subprocess
import uuid
import zlib
from pathlib import Path

from harness.processes import BINARY

from .load import ON_SERVER_CPU, compact, header, row

TENANTS = 500
ACCOUNTS = ("manager", "cache", "web", "backup")
RESOURCES = [("", "configmaps"), ("", "secrets"), ("", "pods"), ("", "services"), ("apps", "deployments"),
             ("coordination.k8s.io", "leases"), ("batch", "jobs"), ("rbac.authorization.k8s.io", "roles")]
VERBS = ("get", "get", "get", "list", "create", "update", "update", "patch")
BLOCK_EVENTS = 90_000


def event(chance: random.Random) -> dict:
    """As kube-apiserver logs a service account's request, at the level Metadata."""
    tenant, account = f"tenant-{chance.randrange(TENANTS)}", chance.choice(ACCOUNTS)
    (group, resource), verb = chance.choice(RESOURCES), chance.choice(VERBS)
    name = "" if verb == "list" else account if group else f"{account}-{chance.getrandbits(32):x}"
    time = f"2027-01-04T{chance.randrange(24):02}:{chance.randrange(60):02}:00.{chance.randrange(10**6):06}Z"

    def uid() -> str:
        return str(uuid.UUID(int=chance.getrandbits(128)))

    return {
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "Metadata", "auditID": uid(),
        "stage": "ResponseComplete",
        "requestURI": f"{'/apis/' + group if group else '/api'}/v1/namespaces/{tenant}/{resource}/{name}", "verb": verb,
        "user": {"username": f"system:serviceaccount:{tenant}:{account}", "uid": uid(),
                 "groups": ["system:serviceaccounts", f"system:serviceaccounts:{tenant}", "system:authenticated"],
                 "extra": {"authentication.kubernetes.io/credential-id": [f"JTI={uid()}"],
                           "authentication.kubernetes.io/pod-name": [f"{account}-7d9f8c6b5-x2x4z"],
                           "authentication.kubernetes.io/pod-uid": [uid()]}},
        "sourceIPs": ["10.0.0.7"], "userAgent": f"{account}/v1.0.0 (linux/amd64) kubernetes/$Format",
        "objectRef": {"resource": resource, "namespace": tenant, "name": name, "apiGroup": group, "apiVersion": "v1"},
        "responseStatus": {"metadata": {}, "code": 201 if verb == "create" else 200},
        "requestReceivedTimestamp": time, "stageTimestamp": time,
        "annotations": {"authorization.k8s.io/decision": "allow",
                        "authorization.k8s.io/reason": f'RBAC: allowed by RoleBinding "{account}/{tenant}" of Role '
                                                       f'"{account}" to ServiceAccount "{account}/{tenant}"'}}


def measure(folder: Path, title: str, block: bytes, block_size: int, repeats: int) -> None:
    """Feeds `block` through a pipe again and again. `block_size` is its size without compression."""
    with open(folder / "output", "w+") as output, open(folder / "errors", "w+") as errors:
        with subprocess.Popen([*ON_SERVER_CPU, "/usr/bin/time", "--format=%U %S %M", str(BINARY), "learn", "-"],
                              stdin=subprocess.PIPE, stdout=output, stderr=errors) as process:
            assert process.stdin
            for _ in range(repeats):
                process.stdin.write(block)
    summary, usage = (folder / "errors").read_text().splitlines()
    assert summary == (f"Read {BLOCK_EVENTS * repeats} events, learned from {TENANTS * len(ACCOUNTS)} accounts, "
                       "and skipped 0 lines."), summary
    assert (folder / "output").read_text().count("subject:") == len(ACCOUNTS)
    user, system, kibibytes = map(float, usage.split())
    megabytes = block_size * repeats / 1e6
    row(title, megabytes, user + system, megabytes / (user + system), kibibytes / 1024)


def learn(folder: Path) -> None:
    chance = random.Random(1)
    block = "".join(compact(event(chance)) + "\n" for _ in range(BLOCK_EVENTS)).encode()
    header(f"`learn`, {TENANTS * len(ACCOUNTS):,} accounts", "Log, MB", "CPU time, s", "MB a second",
           "Peak memory, MiB")
    measure(folder, "Plain", block, len(block), 5)
    measure(folder, "Plain", block, len(block), 50)
    measure(folder, "Gzipped", zlib.compress(block, wbits=31), len(block), 5)
