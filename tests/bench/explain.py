"""explain on one error, and on logs of the usual size and ten times that."""

import json
from pathlib import Path

from harness.processes import BINARY, EXAMPLES

from .commands import timed
from .load import header

ROUTINE = 'I0102 09:14:02.118245       1 controller.go:220] "Reconciled" controller="widget" name="widget-{}"\n'


def audit_event(number: int) -> str:
    refused = number % 100 == 0
    return json.dumps({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": str(number), "stage": "ResponseComplete",
        "requestURI": "/api/v1/namespaces/shop/pods", "verb": "list", "user": {"username": "bob", "groups": ["a"]},
        "objectRef": {"resource": "pods", "namespace": "shop"}, "responseStatus": {"code": 403 if refused else 200},
        "annotations": {"authorization.k8s.io/decision": "forbid" if refused else "allow"}}) + "\n"


def explain(folder: Path) -> None:
    header("Command", "CPU time, ms", "Peak memory, MB")
    timed("`explain`, one error", "1 error", BINARY, "explain", EXAMPLES / "operator.log")
    error = (EXAMPLES / "operator.log").read_text()
    log = folder / "log"
    for count in (100_000, 1_000_000):
        for title, expected, lines in (
                (f"{count:,} errors", f"{count // 100} errors",
                 (error.replace("clusters-example", f"c{i % 100}") for i in range(count))),
                (f"{count * 5:,} lines with {count // 200:,} errors", f"{count // 200} errors",
                 (ROUTINE.format(i) if i % 1000 else error for i in range(count * 5))),
                (f"{count:,} audit events", f"{count // 100} errors", map(audit_event, range(count)))):
            with log.open("w") as output:
                output.writelines(lines)
            timed(f"`explain`, {title}, {log.stat().st_size / 1e6:.0f} MB", expected, BINARY, "explain", log)
