"""CPU time and peak memory of the commands, beside their peers."""

import json
import resource
import statistics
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


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(title: str, expected: str, *command: object, runs: int = 5) -> None:
    """Only the first run goes through `time`, for its memory, since that adds to the CPU time."""
    seconds, kilobytes = [], 0
    for number in range(runs):
        start = cpu_seconds_of_children()
        done = run(*(() if number else ("/usr/bin/time", "--format=%M")), *command, check=False, timeout=600)
        seconds.append(cpu_seconds_of_children() - start)
        assert expected in done.stdout, done.stdout[-500:] + done.stderr
        kilobytes = kilobytes or int(done.stderr.split()[-1])
    row(title, statistics.median(seconds) * 1000, kilobytes / 1000)


def the_corpus_beside_peers(folder: Path) -> None:
    timed("`check`, the corpus, all policies", "objects checked", BINARY, "check", "--platform=gke", data("corpus"),
          "--as=installer", "--state", EXAMPLES / "state")
    (folder / "policy.yaml").write_text(yaml.dump(KYVERNO_POLICY))
    timed("`kyverno apply`, the corpus, one policy", "fail: ", program("kyverno"), "apply", folder / "policy.yaml",
          *(f"--resource={path}" for path in data("corpus").glob("*.yaml")))
    timed("`trivy config`, the corpus, its built-in checks", "Failures: ", program("trivy"), "config", data("corpus"),
          "--skip-check-update", "--skip-version-check", "--disable-telemetry", "--cache-dir", folder / "trivy",
          "--misconfig-scanners=kubernetes", runs=1)


def as_yaml(objects: list[dict]) -> list[str]:
    """One document for each, without the aliases that shared lists would become."""
    return [yaml.dump(json.loads(compact(each)), Dumper=yaml.CSafeDumper) for each in objects]


def large_inputs(folder: Path, roles: int) -> None:
    objects = workload.cluster_state(roles)
    size = f"{len(objects):,} objects"
    path, check = folder / "objects.yaml", (BINARY, "check", "--platform=gke")
    (folder / "state.json").write_text(compact({"apiVersion": "v1", "kind": "List", "items": objects}))
    timed(f"`audit --state`, {size}, JSON", "objects checked", BINARY, "audit", "--platform=gke", "--state",
          folder / "state.json")

    documents = as_yaml(objects)
    items = "".join("- " + each.rstrip().replace("\n", "\n  ") + "\n" for each in documents)
    path.write_text(f"apiVersion: v1\nitems:\n{items}kind: List\n")
    timed(f"`check`, {size}, one YAML List", "objects checked", *check, path)
    path.write_text("---\n".join(documents))
    timed(f"`check`, {size}, YAML documents", "objects checked", *check, path)

    path.write_text("---\n".join(each.replace("- get\n", "- Get\n", number % 10 == 0)
                                 for number, each in enumerate(documents)))
    timed("The same, with a slip in a tenth of the roles, as SARIF", "artifactChanges", *check, path, "--format=sarif")
    timed("The same, with `--fix`", " fixed", *check, path, "--fix", runs=1)


def commands(folder: Path) -> None:
    header("Command", "CPU time, ms", "Peak memory, MB")
    timed("`check`, one Role", "1 denial", BINARY, "check", "--platform=gke", EXAMPLES / "manifests/scc-role.yaml")
    the_corpus_beside_peers(folder)
    for roles in (8_700, 87_000):
        large_inputs(folder, roles)
