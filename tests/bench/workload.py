"""Seeded clusters and reviews, shaped like those that an API server sends."""

import json
import random
import uuid

from harness.objects import RBAC, binding, review, role, rule
from harness.processes import ROOT

OPERATOR = "system:serviceaccount:operators:operator"
DEPLOYER = "deployer"
GROUPS = ["system:serviceaccounts", "system:serviceaccounts:operators", "system:authenticated"]
VERBS = ["get", "list", "watch", "create", "update", "patch", "delete"]
NOUNS = ["backup", "certificate", "cluster", "database", "gateway", "machine", "pipeline", "schedule", "volume"]
SUFFIXES = ["s", "classes", "configurations", "templates", "policies", "s/status", "s/finalizers"]


def held_rules() -> list[dict]:
    """A hundred rules: a fifth on Kubernetes' own resources, and the rest on twenty add-ons'."""
    chance = random.Random(1)
    table = json.loads((ROOT / "server/rbac/built_in_resources.json").read_text())["items"]
    built_in = {group["metadata"]["name"]: [each["resource"] for each in group["versions"][0]["resources"]
                                            if each["scope"] == "Namespaced"] for group in table}
    rules = [{"verbs": VERBS, "apiGroups": [group], "resources": chance.sample(built_in[group], count)}
             for group, count in [("", 12), ("", 10), ("apps", 5), ("batch", 2), ("networking.k8s.io", 2)] * 4]
    names = [noun + suffix for noun in NOUNS for suffix in SUFFIXES]
    return rules + [{"verbs": VERBS, "apiGroups": [f"addon{i % 20}.example.com"], "resources": chance.sample(names, 13)}
                    for i in range(80)]


HELD = held_rules()


def part_of_held(chance: random.Random, most_resources: int, fewest_verbs: int) -> dict:
    whole = chance.choice(HELD)
    return {"verbs": VERBS[:chance.randint(fewest_verbs, 7)], "apiGroups": whole["apiGroups"],
            "resources": chance.sample(whole["resources"], min(most_resources, len(whole["resources"])))}


def cluster_state(roles: int) -> list[dict]:
    """The operator, and tenants with ten roles and thirteen bindings to a namespace."""
    chance = random.Random(2)
    held, writer = role("operator", *HELD), role("role-writer", rule(RBAC, "roles", "create update"))
    objects = [held, writer, binding("operator", held, user=OPERATOR), binding("role-writer", writer, user=OPERATOR)]
    for number in range(roles // 10):
        own = [role(f"tenant-{number}/role-{i}", *(part_of_held(chance, 2, 1) for _ in range(chance.randint(1, 8))))
               for i in range(10)]
        objects += own + [binding(f"tenant-{number}/binding-{i}", own[i] if i < 10 else writer,
                                  user=f"user-{number}-{i}" if i else OPERATOR) for i in range(13)]
    return objects


def as_sent(new: dict | None, old: dict | None = None) -> dict:
    uid = str(uuid.uuid4())
    for item in filter(None, (new, old)):
        item["metadata"].update(uid=uid, creationTimestamp="2027-01-01T00:00:00Z", managedFields=[
            {"manager": "operator", "operation": "Update", "apiVersion": item["apiVersion"],
             "time": "2027-01-01T00:00:00Z", "fieldsType": "FieldsV1", "fieldsV1": {"f:rules": {}}}])
    made = review(new, old, OPERATOR, GROUPS)
    request = made["request"]
    resource = {"group": request["kind"]["group"], "version": "v1", "resource": request["kind"]["kind"].lower() + "s"}
    request.update(resource=resource, requestKind=request["kind"], requestResource=resource, dryRun=False)
    return made


def small_roles(namespaces: int = 4, count: int = 500) -> list[dict]:
    chance = random.Random(3)
    return [role(f"tenant-{chance.randrange(namespaces)}/new-{i}", *(part_of_held(chance, 2, 1) for _ in range(5)))
            for i in range(count)]


def small(namespaces: int = 4, count: int = 500) -> list[dict]:
    return [as_sent(each) for each in small_roles(namespaces, count)]


def escalating() -> list[dict]:
    reviews = small()
    for number, each in enumerate(reviews):
        each["request"]["object"]["rules"][number % 5] = rule("other.example.com", f"things{number}", "get list")
    return reviews


def applied(update: bool) -> list[dict]:
    """A hundred small rules, as `kubectl apply` sends them: with a copy in an annotation."""
    chance = random.Random(7)

    def with_copy(item: dict) -> dict:
        item["metadata"]["annotations"] = {
            "kubectl.kubernetes.io/last-applied-configuration": json.dumps(item, separators=(",", ":"))}
        return item

    reviews = []
    for i in range(50):
        name, rules = f"tenant-{i % 4}/applied-{update}-{i}", [part_of_held(chance, 2, 1) for _ in range(101)]
        reviews.append(as_sent(with_copy(role(name, *rules[:100])),
                               with_copy(role(name, *rules[1:])) if update else None))
    return reviews


def large() -> list[dict]:
    """Updates of a hundred rules, of which a tenth are new."""
    chance = random.Random(4)
    reviews = []
    for i in range(50):
        rules = [part_of_held(chance, 12, 5) for _ in range(110)]
        reviews.append(as_sent(role(f"tenant-{i % 4}/big-{i}", *rules[:100]),
                               role(f"tenant-{i % 4}/big-{i}", *rules[10:])))
    return reviews
