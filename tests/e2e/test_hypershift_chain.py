"""The built-in links, against HyperShift's real roles."""

import json

import pytest

from harness.objects import load_all, review, rule
from harness.processes import data
from harness.webhook import Webhook, message, warnings

CPO = "system:serviceaccount:clusters-example:control-plane-operator"
WRITTEN_BY_THE_OPERATOR = {"capi-provider", "cluster-api", "karpenter", "karpenter-operator"}


def installed_in(namespace):
    chain = [item for path in sorted(data("hypershift/chain").glob("*.yaml")) for item in load_all(path)]
    return json.loads(json.dumps(chain).replace('"namespace": "hypershift"', f'"namespace": "{namespace}"'))


def operands():
    roles = load_all(data("hypershift/operand-roles.yaml"))
    assert len(roles) == 20
    return roles


def with_unheld_rule(role):
    return {**role, "rules": [*role["rules"], rule("", "podtemplates", "get")]}


@pytest.mark.parametrize("namespace", ["hypershift", "hcp-operator"])
def test_real_operand_roles_pass_and_an_unheld_rule_is_denied_with_the_whole_chain(tmp_path, namespace):
    operator, admitted = f"system:serviceaccount:{namespace}:operator", []
    with Webhook(tmp_path, "--platform=openshift", state=installed_in(namespace)) as webhook:
        for role in operands():
            name, answer = role["metadata"]["name"], webhook.ask(review(role))
            assert answer["allowed"] and "[rbac-delegation]" not in warnings(answer), name

            answer = webhook.ask(review(with_unheld_rule(role)))
            if answer["allowed"]:
                admitted.append(name)
                continue
            chain = [operator] if name in WRITTEN_BY_THE_OPERATOR else [operator, CPO]
            assert (f"[rbac-delegation] rules[{len(role['rules'])}]: its grantor could not write this role: "
                    + ", and ".join(f"{user} lacks get on podtemplates" for user in chain)) in message(answer), name
    # This installation does not write that Role at all.
    assert admitted == ["cluster-version-operator"]


def test_the_same_names_draw_nothing_outside_a_hosted_control_plane(tmp_path):
    with Webhook(tmp_path, "--platform=openshift", state=installed_in("hypershift")) as webhook:
        for role in map(with_unheld_rule, operands()):
            answer = webhook.ask(review({**role, "metadata": {**role["metadata"], "namespace": "elsewhere"}}))
            assert "[rbac-delegation]" not in json.dumps(answer)
