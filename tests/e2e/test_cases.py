"""Every retold bug report in the test data, run as its `cmd` says and held to its `expected`."""

import os

import pytest
import yaml

from harness.objects import rule
from harness.processes import BINARY, data, run

ACCOUNT = "system:serviceaccount:shop:widget-operator"
LEASES = "coordination.k8s.io"


class Output:
    """What one command must print, in this order, and must not."""

    def __init__(self, *says, never=(), status=0, rules=False):
        self.says, self.never, self.status, self.rules = says, never, status, rules

    def check(self, done):
        rest = text = done.stdout + done.stderr
        assert done.returncode == self.status, text
        for phrase in self.says:
            assert phrase in rest, f"{phrase!r} is not in, or is out of order in:\n{text}"
            rest = rest.partition(phrase)[2]
        assert not [phrase for phrase in self.never if phrase in text], text
        assert self.rules is False or yaml.safe_load(done.stdout) == self.rules, text


def named(name, *fields):
    return {**rule(*fields), "resourceNames": [name]}


CLEAN = Output("0 denials, 0 warnings")
GET_WEB = Output(f"{ACCOUNT} in namespace shop", rules=[named("web", "apps", "deployments", "get")])
LOCK = [named("lock.example.com", LEASES, "leases", "get update"), rule(LEASES, "leases", "create")]
FINALIZERS = [rule("example.com", "widgets/finalizers", "update")]
CREATE_LEASES = [rule(LEASES, "leases", "create")]

# For each case, one Output for each line of its `cmd`.
CASES = {
    "chart-without-rbac": [Output("0 denials")],
    "create-with-resourcenames": [
        Output("warn", "resourceNames keeps this rule from matching a plain create", "rule"),
        Output(rules=CREATE_LEASES),
        Output("Cause: rules[0] of Role shop/widget-operator", "resourceNames", rules=CREATE_LEASES)],
    "endpoints-in-edit": [Output("warn: ClusterRole edit-endpoints", "[rbac-exposure]", "endpoints")],
    "kubelet-forbidden": [Output(f"{ACCOUNT} cluster-wide", rules=[rule("", "nodes/stats", "get")])],
    "kustomize-binding-patch": [Output("patch.yaml", "kustomize patch", "2 objects checked: 0 denials")],
    "leader-election": [Output(rules=LOCK), Output("Role shop/leader-election", rules=LOCK)],
    "move-wildcard-on-nodes": [Output("nodes are cluster-scoped", "\n  Drop ")],
    "old-forbidden": [GET_WEB],
    "old-grant": [Output(f"{ACCOUNT} cluster-wide", rules=[rule("batch", "cronjobs", "get list")])],
    "openshift-template": [Output("template.yaml", "warn: Role shop/team-reader", '"pod" matches nothing')],
    "owner-finalizers": [CLEAN, Output("finalizers of the owner", rules=FINALIZERS),
                         Output(ACCOUNT, "to ClusterRole widget-operator", rules=FINALIZERS)],
    "pod-runs-as-default": [
        Output("Deployment shop/widget-operator runs as default", 'Set serviceAccountName: "widget-operator"'),
        Output("runs as the default account, but ServiceAccount shop/widget-operator has get on pods",
               'Set serviceAccountName: "widget-operator"', rules=None)],
    "repo-with-a-chart": [Output("config/role.yaml", '"pod" matches nothing', "2 files passed over")],
    "rolebinding-for-cluster-scope": [
        Output("which a RoleBinding cannot grant", "ClusterRoleBinding"),
        Output("ClusterRole widget-operator has list, watch on services", "only in namespace shop",
               "ClusterRoleBinding", rules=None)],
    "roleref-changed": [Output("cannot change roleRef", "a new name, or delete it and create it again", status=1),
                        Output("a roleRef cannot change", "a new name, or delete it and create it again", rules=None)],
    "roleref-wrong-name": [
        Output("ClusterRole widget-manager-role does not exist, but ClusterRole manager-role does, and nothing binds"),
        Output("Cause:", "ClusterRole widget-manager-role, which does not exist"),
        Output("ClusterRole manager-role does, and nothing binds it. That role has list, watch on widgets",
               'Set roleRef.name to "manager-role"', rules=None)],
    "routes-on-kubernetes": [
        Output("[platform-rules]", "Drop", status=1),
        Output("[rbac-escalation]", "Drop get, list, watch on routes", never=["Role shop/installer"], status=1),
        Output("Unless this cluster is OpenShift", "remove the rule"),
        Output("Do not add get, list, watch on routes", "Remove", rules=None),
        CLEAN],
    "subject-no-namespace": [Output("subjects[0].namespace: Required value", status=1)],
    "subject-wrong-namespace": [
        Output("default/widget-operator", "shop/widget-operator", 'Set subjects[0].namespace to "shop"'),
        Output("default/widget-operator", 'Set subjects[0].namespace to "shop"', "No new rule", rules=None)],
    "subscribe-verb": [Output("0 denials", never=["Drop"])],
    "tenant-account-bound-cluster-wide": [
        Output("deny: ClusterRoleBinding stack-scraper", "1 denial",
               never=["deny: ClusterRoleBinding platform-scraper", "deny: ClusterRole stack-scraper"], status=1)],
    "verbs-subresource-lacks": [
        Output("0 denials"),
        Output("[rbac-escalation]", "Drop ", "on statefulsets/status", never=["Role shop/installer"], status=1)],
    "wrapped-in-terraform-box": [GET_WEB],
}


def test_every_case_has_its_expectations():
    assert sorted(path.parent.name for path in data("cases").glob("*/cmd")) == sorted(CASES)


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    folder = data("cases") / name
    commands = (folder / "cmd").read_text().splitlines()
    assert len(commands) == len(CASES[name])
    environment = {**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    for command, output in zip(commands, CASES[name]):
        output.check(run("sh", "-c", command, check=False, cwd=folder, env=environment))
