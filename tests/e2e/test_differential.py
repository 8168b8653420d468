"""rbac-escalation against the API server's own verdict, on generated roles and bindings."""

import collections
import copy
import random

import pytest

from harness.control_plane import location
from harness.objects import RBAC, binding, namespace, review, role, rule
from harness.webhook import Webhook

USERS, CASES = 40, 2400
NAMESPACES = ["one/", "two/"]
WRITERS = "writers"


def some(chance, terms):
    return chance.sample(terms, chance.choice([1, 1, 2, 3]))


def random_rule(chance, cluster_wide, generous=False):
    def pick(*terms):
        return ["*"] if generous and chance.random() < 0.45 else some(chance, terms)

    verbs = pick("get", "list", "delete", "*", "GET")
    if cluster_wide and chance.random() < 0.15:
        return {"nonResourceURLs": pick("/a", "/a*", "/a/b", "/a/*", "/ab", "*", "/*/b", "/a**"), "verbs": verbs}
    made = {"apiGroups": pick("", "apps", "*"), "verbs": verbs,
            "resources": pick("pods", "pods/log", "secrets", "*", "*/log", "pods/*", "*/*", "a/b/log")}
    return {**made, "resourceNames": some(chance, ["a", "b", "*", ""])} if chance.random() < 0.25 else made


def populate(cluster, chance):
    writer = role("writer", rule(RBAC, "*", "create update"))
    cluster.create(*(namespace(each[:-1]) for each in NAMESPACES), writer, binding("writer", writer, group=WRITERS))
    targets = [role(f"{scope}target-{i}", *(random_rule(chance, not scope) for _ in range(i % 3)))
               for scope in ["", *NAMESPACES] for i in range(8)]
    targets[1]["aggregationRule"] = {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}
    cluster.create(*targets)

    for i in range(4 * USERS):
        scope = chance.choice(["", "", *NAMESPACES])
        role_scope = chance.choice(["", scope])
        rules = [random_rule(chance, not role_scope, generous=True) for _ in range(chance.randint(1, 4))]
        if chance.random() < 0.15:
            waiver = rule(RBAC, chance.choice(["roles", "clusterroles", "*"]), chance.choice(["escalate", "bind"]))
            rules.append({**waiver, "resourceNames": ["target-2", "target-4"]} if chance.random() < 0.4 else waiver)
        held = role(f"{role_scope}held-{i}", *rules)
        grant = binding(f"{scope}held-{i}", held, user=user_name(i % USERS))
        if i % 10 == 0:
            grant = binding(f"{scope}held-{i}", held, group=f"group-{i % 7}")
        elif i % USERS < 10 and scope == "one/":
            grant["subjects"] = [{"kind": "ServiceAccount", "name": f"account-{i % USERS}"}]
        cluster.create(*([grant] if i % 23 == 0 else [held, grant]))
    cluster.create(binding("last", writer, user="last"))
    cluster.await_access("last", "create", "roles")
    return targets


def user_name(number):
    return f"system:serviceaccount:one:account-{number}" if number < 10 else f"user-{number}"


def random_write(cluster, chance, targets):
    """The new object, and the old one for an update."""
    scope = chance.choice(["", *NAMESPACES])
    kind = chance.random()
    if kind < 0.3:
        target = role(f"{chance.choice(['', scope])}target-{chance.randrange(9)}")
        return binding(f"{scope}new", target, user="someone"), None
    if kind < 0.8:
        new = role(f"{scope}new", *(random_rule(chance, not scope) for _ in range(chance.choice([1, 1, 2]))))
        if not scope and chance.random() < 0.1:
            new["aggregationRule"] = targets[1]["aggregationRule"]
        return new, None
    old = cluster.get(chance.choice(targets))
    new = copy.deepcopy(old)
    new["metadata"].update(chance.choice([{"finalizers": ["example.com/x"]}, {"labels": {"x": "y"}}, {}]))
    if chance.random() < 0.3:
        new.pop("aggregationRule", None)
        new["rules"] = [random_rule(chance, old["kind"] == "ClusterRole")]
    return new, old


@pytest.mark.release_only
def test_no_disagreement_with_the_api_server(cluster, tmp_path):
    chance = random.Random(20270102)
    targets = populate(cluster, chance)
    outcomes = collections.Counter()
    with Webhook(tmp_path, "--kubeconfig", cluster.kubeconfig) as webhook:
        connection = webhook.connect()
        for _ in range(CASES):
            new, old = random_write(cluster, chance, targets)
            user = user_name(chance.randrange(USERS))
            groups = [WRITERS, f"group-{chance.randrange(14)}", "system:authenticated"]
            who = {"user": user, "groups": groups}
            status, body, _ = (cluster.request("PUT", location(new) + "?dryRun=All", new, **who) if old
                               else cluster.post(new, "?dryRun=All", **who))
            assert status in (200, 201, 403, 404), body
            outcomes[status] += 1
            for path in ("/validate", "/preflight"):
                answer = webhook.ask(review(new, old, user, groups), path, connection)
                code = answer.get("status", {}).get("code", status if status < 400 else 200)
                assert code == status, (answer, new, user, body)
        connection.close()
        assert webhook.metric("errors_total") == 0
    print(outcomes)
    assert min(outcomes[201], outcomes[403]) > CASES / 5 and min(outcomes[200], outcomes[404]) > 20
