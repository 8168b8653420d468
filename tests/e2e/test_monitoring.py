"""The alerts and the dashboard, against Debian's Prometheus."""

import json
import re
import urllib.parse
from pathlib import Path

import yaml

from harness.processes import ROOT, Process, free_port, program, run, wait_until
from harness.webhook import get

FILES = ROOT / "manifests/chart/files"
CASES = Path(__file__).parent / "alert_cases.yaml"
ALERTS = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"][0]["rules"]


def test_each_alert_has_a_case_and_a_runbook_entry():
    run(program("promtool"), "test", "rules", CASES)
    for alert in ALERTS:
        assert alert["alert"] in CASES.read_text()
        assert alert["alert"] in (ROOT / "docs/operations.md").read_text()


def test_prometheus_has_every_metric_that_is_used(examples, tmp_path):
    panels = json.loads((FILES / "dashboard.json").read_text())["panels"]
    expressions = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    expressions += [alert["expr"] for alert in ALERTS]
    (tmp_path / "prometheus.yaml").write_text(yaml.dump({"scrape_configs": [{
        "job_name": "portcullis", "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{examples.metrics_port}"]}]}]}))
    port = free_port()

    def query(expression):
        status, body = get(port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        return json.loads(body)["data"]["result"] if status == 200 else None

    with Process([program("prometheus"), f"--config.file={tmp_path / 'prometheus.yaml'}",
                  f"--storage.tsdb.path={tmp_path / 'data'}", f"--web.listen-address=127.0.0.1:{port}"],
                 tmp_path / "log") as prometheus:
        prometheus.await_ready(lambda: query("up == 1"))
        selectors = set(re.findall(r"portcullis_\w+(?:\{.*?\})?", " ".join(expressions)))
        assert len(selectors) > 10
        for selector in selectors:
            wait_until(lambda: query(selector), 5, lambda: selector)
        assert all(query(expression) is not None for expression in expressions)


def test_every_metric_is_documented(examples):
    documented = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/metrics.md").read_text(), re.M))
    assert set(re.findall(r"^# TYPE (\w+)", examples.page("/metrics")[1], re.M)) <= documented
