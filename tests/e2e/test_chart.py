"""What the chart renders. test_chart_*.py install it."""

import json
import re

import pytest
import yaml

from harness.chart import rendered, template
from harness.processes import ROOT, portcullis, program, run


def one(kind, objects):
    [found] = [each for each in objects if each["kind"] == kind]
    return found


def webhooks(objects):
    return {hook["name"].partition(".")[0]: hook for each in objects for hook in each.get("webhooks", [])}


def configuration(objects):
    return one("ConfigMap", objects)["data"]["config.yaml"]


def test_what_is_generated_is_current_and_holds_no_secret(tmp_path):
    program("helm")
    run(ROOT / "scripts/render-manifests", tmp_path)
    for name in ("chart/files/tables.yaml", "portcullis.yaml", "local-webhooks.yaml"):
        assert (tmp_path / name).read_text() == (ROOT / "manifests" / name).read_text(), "run scripts/render-manifests"
    assert template().stdout == template().stdout
    assert "Secret" not in {each["kind"] for each in rendered()}


@pytest.mark.parametrize("values", [
    (), ("pullSecretNamespaces={a,b}", "caBundle=pem", "clientCA=pem", "proxy.httpsProxy=http://proxy:3128"),
    ("certificates.source=cert-manager", "token.enabled=false"), ("certificates.source=openshift",),
    ("monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,monitoring.labels.a=b",),
    ("networkPolicy.enabled=true,networkPolicy.apiServerCIDRs={192.0.2.0/24}", f"image.digest=sha256:{'a' * 64}"),
], ids=str)
def test_it_passes_its_own_check(values):
    done = portcullis("check", "-", "--platform=kubernetes", "--format=json", stdin=yaml.dump_all(rendered(*values)))
    assert json.loads(done.stdout)["findings"] == []


@pytest.mark.parametrize("key", ["config.platform", "configFragments.a.platform", "caBundle", "clientCA"])
def test_whatever_a_new_pod_might_fail_to_load_rolls_the_pods(key):
    def checksums(*values):
        return [each["spec"]["template"]["metadata"]["annotations"].get("checksum/config")
                for each in rendered(*values) if each["kind"] == "Deployment"]

    assert checksums(f"{key}=gke") != checksums(f"{key}=eks")


@pytest.mark.parametrize("slip, named", [
    ("replicaCount=3", "replicaCount"), ("config.policies.dead-rules.mode=warning", "mode"),
    ("config.policies.dead-rule.mode=warn", '"dead-rule"'), ("config.platform=opnshift", '"opnshift"'),
    ("configFragments.a.exemptions[0].policy=x,configFragments.a.exemptions[0].reason=y", '"x"'),
    ("webhook.failurePolicy=Open", "failurePolicy"), ("networkPolicy.enabled=true", "networkPolicy.from")])
def test_a_slip_in_the_values_is_named(slip, named):
    assert named in template(slip).stderr


def test_it_takes_every_configuration_in_the_manual():
    assert rendered("customPolicies={mine}", "config.policies.mine.mode=warn")
    examples = [yaml.safe_load(text) for page in (ROOT / "docs").rglob("*.md")
                for text in re.findall(r"^```yaml\n((?:platforms?|policies|exemptions|registries):.*?)```",
                                       page.read_text(), re.S | re.M)]
    assert len(examples) > 5
    assert rendered(file={"configFragments": {str(number): each for number, each in enumerate(examples)}})


def test_fragments_add_to_each_other_and_reach_the_webhooks():
    def team(name):
        return {"exemptions": [{"policy": "dead-rules", "namespaces": [name], "reason": name}]}

    gate = {"field": "spec.fips", "label": "fips"}
    objects = rendered(file={"config": team("a"), "configFragments": {
        "b": team("b"), "c": {**team("c"), "policies": {"platform-rules": {"mode": "enforce"}}},
        "gates": {"policies": {"cpo-capabilities": {"capabilities": [gate]}}}}})
    assert yaml.safe_load(configuration(objects)) == {
        "exemptions": [team(name)["exemptions"][0] for name in "abc"],
        "policies": {"platform-rules": {"mode": "enforce"}, "cpo-capabilities": {"capabilities": [gate]}}}
    condition = webhooks(objects)["hostedclusters"]["matchConditions"][0]["expression"]
    assert 'each[?"spec"][?"fips"].hasValue()' in condition


@pytest.mark.parametrize("value", ["emergency=true", "config.maxMode=warn", "configFragments.a.maxMode=audit",
                                   "webhook.failurePolicy=Ignore"])
def test_nothing_fails_closed_under(value):
    assert {hook["failurePolicy"] for hook in webhooks(rendered(value)).values()} == {"Ignore"}


def test_the_emergency_comes_first_and_reaches_pods_that_already_run():
    objects = rendered("emergency=true")
    assert {each["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"]
            for each in objects if "webhooks" in each} == {"-1"}
    assert "enforce" not in portcullis("policies", "--config=-", stdin=configuration(objects)).stdout


@pytest.mark.parametrize("slip", [
    "config.policies.dead-rule.mode=warn", "config.policies.cpo-capabilities.capabilities[0].label=x",
    "config.policies.cpo-capabilities.capabilities=x", "config.platforms.acme.reconcilers=x",
    "networkPolicy.enabled=true"])
def test_no_slip_in_the_configuration_fails_an_emergency(slip):
    assert template(slip).returncode != 0 and rendered(slip, "emergency=true")


def test_the_default_configuration_can_be_dropped():
    assert yaml.safe_load(configuration(rendered("config=null"))) == {}


def test_without_a_keeper_the_chart_renders_what_the_keeper_would_add():
    kept = rendered()
    armed = webhooks(rendered("certificates.source=cert-manager", "token.enabled=false"))
    additions = json.loads(
        one("ValidatingWebhookConfiguration", kept)["metadata"]["annotations"]["portcullis.internal/arming"])
    assert len(additions) == 4
    for addition in additions:
        name = addition.pop("name").partition(".")[0]
        for field, items in addition.items():
            assert armed[name][field] == webhooks(kept)[name].get(field, []) + items


def test_the_network_policy_admits_replicas_and_any_peers():
    konnectivity = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}},
                    "podSelector": {"matchLabels": {"k8s-app": "konnectivity-agent"}}}
    objects = rendered(file={"networkPolicy": {"enabled": True, "apiServerCIDRs": ["192.0.2.0/24"],
                                               "from": [konnectivity]}})
    assert one("NetworkPolicy", objects)["spec"]["ingress"][1] == {"ports": [{"port": "https"}], "from": [
        {"podSelector": {"matchLabels": one("Service", objects)["spec"]["selector"]}},
        {"ipBlock": {"cidr": "192.0.2.0/24"}}, konnectivity]}
