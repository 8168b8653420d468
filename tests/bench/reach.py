"""Reviews and commands on a multi-tenant cluster with routes in it."""

from contextlib import ExitStack
from pathlib import Path

from harness.objects import binding, load_all, review, role, rule
from harness.processes import BINARY, data

from .commands import timed
from .load import Load, compact, header, measure, row
from .reviews import serve, url

ADMIN, EDIT, VIEW = role("cluster-admin"), role("edit"), role("view")
OBJECTS_PER_TENANT = 23
# A small cluster has only this many, so the reviews name no others.
TENANTS_WRITTEN = 4


def tenant(number: int) -> list[dict]:
    """A team that can act as its accounts. One account in four is bound in another tenant's namespace, and one in
    twenty is cluster-admin."""
    home = f"tenant-{number}"
    deployer = f"system:serviceaccount:{home}:deployer"
    own = [role(f"{home}/role-{i}", rule("", "configmaps services", "get list"), rule("apps", "deployments", verbs))
           for i, verbs in enumerate(["get create"] + ["get"] * 8)]
    last = binding(f"{home}/extra", VIEW, group=f"guests-{number}")
    if number % 20 == 3:
        last = binding(f"{home}-deployer", ADMIN, user=deployer)
    elif number % 4 == 2:
        last = binding(f"tenant-{number - 1}/from-{home}", EDIT, user=deployer)
    return [*own, last, binding(f"{home}/team", EDIT, group=f"team-{number}"),
            binding(f"{home}/lead", role("admin"), user=f"lead-{number}"),
            binding(f"{home}/auditors", VIEW, group="auditors"), binding(f"{home}/deployer", EDIT, user=deployer),
            *(binding(f"{home}/app-{i}", each, user=f"system:serviceaccount:{home}:app-{i}")
              for i, each in enumerate(own))]


def tenants(objects: int) -> list[dict]:
    return [each for number in range(objects // OBJECTS_PER_TENANT) for each in tenant(number)]


def reviews(folder: Path) -> None:
    def sent(to: dict, *numbers: int) -> list[dict]:
        made = [binding(f"tenant-{numbers[i % len(numbers)]}/new-{i}", to, user=f"new-{i}") for i in range(200)]
        # As dry runs, which leave no pending write behind.
        return [{**each, "request": {**each["request"], "dryRun": True}} for each in map(review, made)]

    cases = {"`view`": (sent(VIEW, *range(TENANTS_WRITTEN)), '"allowed":true}'),
             "`edit`, which leads nowhere": (sent(EDIT, 0, 1), '"allowed":true}'),
             "`edit`, which leads to another namespace": (sent(EDIT, 2), "gain permissions beyond"),
             "`edit`, which leads to cluster-admin": (sent(EDIT, 3), "become cluster-admin")}
    with ExitStack() as stack:
        servers = [stack.enter_context(serve(folder, tenants(size), policies={"rbac-reach": settings}))
                   for size, settings in [(100, {"mode": "off"}), (100, {}), (230_000, {})]]
        header("A RoleBinding to", "Without `rbac-reach`, µs", "100 objects, µs", "230,000 objects, µs")
        for title, (bodies, expected) in cases.items():
            loads = [Load(server, url(server), bodies, expected if server is not servers[0] else '"allowed":true')
                     for server in servers]
            row(title, *(cost.cpu_us for cost in measure(*loads)))
        print(f"\nWith 230,000 objects the server holds {servers[-1].memory_mib():.0f} MiB.\n")


def commands(folder: Path) -> None:
    header("Command", "CPU time, ms", "Peak memory, MB")
    bootstrap = load_all(data("corpus/kubernetes-bootstrap.yaml"))
    for size in (23_000, 230_000):
        objects = bootstrap + tenants(size)
        old, new = folder / "old.json", folder / "new.json"
        old.write_text(compact({"apiVersion": "v1", "kind": "List", "items": objects}))
        objects.append(binding("late", ADMIN, user="system:serviceaccount:tenant-0:deployer"))
        new.write_text(compact({"apiVersion": "v1", "kind": "List", "items": objects}))
        for words, expected in [("who-can --admin", "User lead-3, in 1 step"),
                                ("who-can get secrets -n tenant-1", "Group team-2, in 1 step"),
                                ("permissions lead-2", "It reaches ServiceAccount tenant-2/deployer")]:
            timed(f"`{words}`, {size:,} objects", expected, BINARY, *words.split(), "--state", old)
        timed(f"`diff`, twice {size:,} objects", "New administrator: User lead-0", BINARY, "diff", old, new)
        timed(f"`audit`, {size:,} objects", "[rbac-reach]", BINARY, "audit", "--platform=kubernetes", "--state", old)


def reach(folder: Path) -> None:
    reviews(folder)
    commands(folder)
