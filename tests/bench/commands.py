"""Wall time and peak memory of the commands."""

import json
import statistics
import time
from pathlib import Path

import yaml

from harness.processes import BINARY, EXAMPLES, data, program, run

from . import workload
from .load import compact, header, row

KYVERNO_POLICY = {
    "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "platform"},
    "spec": {"rules": [{
        "name": "no-openshift-groups", "match": {"any": [{"resources": {"kinds": ["Role", "ClusterRole"]}}]},
        "validate": {"message": "OpenShift only", "deny": {"conditions": {"any": [{
            "key": "{{ request.object.rules[].apiGroups[] || `[]` }}", "operator": "AnyIn",
            "value": ["route.openshift.io", "security.openshift.io", "config.openshift.io"]}]}}}}]}}


def timed(title: str, expected: str, *command: object) -> None:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        done = run("/usr/bin/time", "--format=%M", *command, check=False)
        seconds.append(time.perf_counter() - start)
        assert expected in done.stdout, done.stdout[-500:] + done.stderr
    row(title, statistics.median(seconds) * 1000, int(done.stderr.split()[-1]) / 1000)


def commands(folder: Path) -> None:
    header("Command", "Wall time, ms", "Peak memory, MB")
    timed("`check`, one Role", "1 denial", BINARY, "check", "--platform=gke", EXAMPLES / "manifests/scc-role.yaml")
    timed("`check`, the corpus, all policies", "objects checked", BINARY, "check", "--platform=gke", data("corpus"),
          "--as=installer", "--state", EXAMPLES / "state")
    (folder / "policy.yaml").write_text(yaml.dump(KYVERNO_POLICY))
    timed("`kyverno apply`, the corpus, one policy", "fail: ", program("kyverno"), "apply", folder / "policy.yaml",
          *(f"--resource={path}" for path in data("corpus").glob("*.yaml")))

    for roles in (10_000, 100_000):
        dump = {"apiVersion": "v1", "kind": "List", "items": workload.cluster_state(roles)}
        size = f"{roles:,} roles and {roles * 13 // 10:,} bindings"
        (folder / "state.json").write_text(compact(dump))
        timed(f"`audit --state`, {size}, JSON", "0 denials", BINARY, "audit", "--platform=gke", "--state",
              folder / "state.json")
        if roles == 10_000:
            without_aliases = json.loads(compact(dump))
            (folder / "dump.yaml").write_text(yaml.dump(without_aliases, Dumper=yaml.CSafeDumper))
            timed(f"`check`, {size}, YAML", "0 denials", BINARY, "check", "--platform=gke", folder / "dump.yaml")

    line = (EXAMPLES / "operator.log").read_text()
    timed("`explain`, one error", "1 error", BINARY, "explain", EXAMPLES / "operator.log")
    (folder / "log").write_text("".join(line.replace("clusters-example", f"c{i % 100}") for i in range(100_000)))
    timed("`explain`, 100,000 errors in 55 MB", "1000 errors", BINARY, "explain", folder / "log")
