"""The examples, captured reviews and upstream's cases, against a server that reads files."""

import json
import os
from pathlib import Path

import pytest

from harness.objects import binding, review, role, rule
from harness.processes import EXAMPLES, data, portcullis, program, run
from harness.webhook import Webhook, message, warnings

REVIEWS = sorted((EXAMPLES / "reviews").glob("*.json"))
ANSWERS = Path(__file__).parent / "answers"
each_example = pytest.mark.parametrize("example", REVIEWS, ids=lambda path: path.stem)


@each_example
def test_the_whole_answer(examples, example):
    status, answer = examples.post(example.read_bytes())
    if os.environ.get("UPDATE_ANSWERS"):
        (ANSWERS / example.name).write_text(json.dumps(answer, indent=2) + "\n")
    assert (status, answer) == (200, json.loads((ANSWERS / example.name).read_text()))

    policy, _, outcome = example.stem.rpartition("-")
    assert answer["response"]["allowed"] == (outcome != "denied")
    assert (f"[{policy}]" in json.dumps(answer)) == (outcome != "allowed")


def test_every_policy_has_examples(examples):
    names = {path.stem for path in REVIEWS}
    for policy in json.loads(examples.page("/policies")[1])["policies"]:
        refusal = "denied" if policy["summary"].startswith("Denies") else "warned"
        assert {f"{policy['name']}-allowed", f"{policy['name']}-{refusal}"} <= names
        assert (policy["mode"], policy["status"]) == ("enforce", "ready")


@each_example
def test_check_gives_the_webhooks_findings(examples, example):
    answer = examples.ask(json.loads(example.read_text()))
    done = portcullis("check", example, "--format=json", "--config", EXAMPLES / "config.yaml",
                      "--state", EXAMPLES / "state")
    findings = json.loads(done.stdout)["findings"]
    from_webhook = [("deny", line) for line in message(answer).splitlines() if line.startswith("[")]
    from_webhook += [("warn", line) for line in answer.get("warnings", [])]

    assert done.returncode == (0 if answer["allowed"] else 1)
    assert len(findings) == len(from_webhook)
    for finding, (action, line) in zip(findings, from_webhook):
        assert finding["action"] == action
        assert line.startswith(f"[{finding['policy']}] {finding['field']}: {finding['message']}")
        assert all(part.strip() in (message(answer) or line) for part in finding["fix"].splitlines())


def test_captured_reviews_are_answered_in_their_own_version(examples):
    captured = sorted(data("reviews").glob("*.json"))
    assert captured
    for path in captured:
        for version in ("admission.k8s.io/v1", "admission.k8s.io/v1beta1"):
            request = {**json.loads(path.read_text()), "apiVersion": version}
            status, answer = examples.post(request)
            assert (status, answer["apiVersion"]) == (200, version), path
            assert answer["response"]["uid"] == request["request"]["uid"]
            assert "policy failed" not in json.dumps(answer)


def test_upstreams_tag_cases(tmp_path):
    cases = json.loads(data("hypershift/gcp-resource-tags.cases.json").read_text())
    assert len(cases) == 47
    with Webhook(tmp_path, config={"policies": {"cpo-capabilities": {"mode": "off"}}}, state=[]) as webhook:
        for case in cases:
            answer = webhook.ask(review(case["object"], case.get("oldObject")))
            assert answer["allowed"] == case["allowed"], case["name"]
            assert case.get("upstreamError", "") in message(answer), case["name"]


def test_other_kinds_are_allowed_untouched(examples):
    pod = portcullis("review", "-", stdin="{apiVersion: v1, kind: Pod, metadata: {name: p}, rules: 5}").stdout
    assert examples.ask(json.loads(pod)).keys() == {"uid", "allowed"}


def test_metrics_and_the_log(tmp_path):
    request = json.loads((EXAMPLES / "reviews/platform-rules-denied.json").read_text())
    request["request"]["userInfo"]["username"] = 'eve"\n\x1b[2J'
    with Webhook(tmp_path, "--platform=gke", state=[]) as webhook:
        before = webhook.page("/metrics")[1]
        webhook.ask(request)
        webhook.ask({**request, "request": {**request["request"], "kind": {"group": "x", "kind": "Chosen"}}})
        after = webhook.page("/metrics")[1]
        assert webhook.metric("reviews_total", kind="Role", operation="CREATE", verdict="denied", dry_run="false") == 1
        assert webhook.metric("findings_total", policy="platform-rules", action="deny") == 1
        assert webhook.metric("review_duration_seconds_count") == 2

    assert [line.split()[0] for line in before.splitlines()] == [line.split()[0] for line in after.splitlines()]
    lint = run(program("promtool"), "check", "metrics", stdin=after)
    assert lint.stdout + lint.stderr == ""
    [line] = webhook.events("finding")
    assert line.items() >= {"uid": request["request"]["uid"], "user": 'eve"\\n\\u001b[2J', "policy": "platform-rules",
                            "object": "Role nim-service/model-cache", "action": "deny"}.items()


def test_a_rollout_shows_what_would_be_denied_and_what_is_exempt(tmp_path):
    exposing = review(binding("all", role("cluster-admin"), group="system:authenticated"))
    waived = {"policy": "rbac-exposure", "names": ["waived"], "reason": "agreed"}
    with Webhook(tmp_path, config={"maxMode": "warn", "exemptions": [waived]}, state=[]) as webhook:
        assert warnings(webhook.ask(exposing)).startswith("enforce mode would deny this: [rbac-exposure]")
        assert warnings(webhook.ask(review(role("r", rule("", "pod", "get"))))).startswith("[dead-rules]")
        webhook.ask(review(binding("waived", role("cluster-admin"), group="system:authenticated")))
        assert webhook.metric("would_deny_total") == webhook.metric("would_deny_total", policy="rbac-exposure") == 1
    assert [(line["action"], line["wouldDeny"]) for line in webhook.events("finding")
            if line["policy"] != "rbac-reach"] == [("warn", "true"), ("warn", "false"), ("exempt", "false")]


def test_an_emergency_caps_every_policy_even_if_the_configuration_is_broken(tmp_path):
    with Webhook(tmp_path, "--emergency", config={"polices": {}}, state=[]) as webhook:
        assert webhook.ask(review(binding("all", role("cluster-admin"), group="system:authenticated")))["allowed"]
        assert (webhook.metric("emergency"), webhook.metric("policy_mode", mode="enforce")) == (1, 0)
    assert "polices" in webhook.events("configuration ignored")[0]["error"]
