"""who-can, permissions and diff."""

import json
import os
import random

import pytest
import yaml

from harness.corpus import install, rbac_in
from harness.objects import RBAC, binding, role, rule
from harness.processes import EXAMPLES, ROOT, data, portcullis, wait_until

CLUSTER = EXAMPLES / "access/cluster.yaml"
ANN = {"kind": "User", "namespace": "", "name": "ann"}


@pytest.fixture
def save(tmp_path):
    def write(*objects):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return path
    return write


def ask(*arguments):
    done = portcullis(*arguments, "--format=json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def steps(*arguments):
    return {each["name"]: each["steps"] for each in ask("who-can", *arguments)["subjects"]}


def identity(subject):
    """The user and groups that an authorizer would see."""
    kind, home, name = subject["kind"], subject.get("namespace"), subject["name"]
    if kind == "ServiceAccount":
        return f"system:serviceaccount:{home}:{name}", ["system:authenticated", "system:serviceaccounts",
                                                        f"system:serviceaccounts:{home}"]
    if name in ("system:anonymous", "system:unauthenticated"):
        return "system:anonymous", ["system:unauthenticated"]
    return (name, ["system:authenticated"]) if kind == "User" else ("a member", [name, "system:authenticated"])


def random_request(chance, objects, cluster_scoped):
    """The command's arguments and the review's attributes: a rule's own words, often with one from another rule."""
    roles = [each for each in objects if each.get("rules")]
    owner = chance.choice(roles)
    base, other = chance.choice(owner["rules"]), chance.choice(chance.choice(roles)["rules"])
    verb = chance.choice(chance.choice([base, base, other])["verbs"])
    if "nonResourceURLs" in base:
        url = "/" + chance.choice(base["nonResourceURLs"]).replace("*", "x").lstrip("/") + chance.choice(["", "", "/y"])
        return [verb, url], {"nonResourceAttributes": {"verb": verb, "path": url}}
    group = chance.choice(base["apiGroups"])
    resource, slash, subresource = chance.choice(base["resources"]).partition("/")
    name = chance.choice(["", *base.get("resourceNames", []), *other.get("resourceNames", [])[:1]])
    homes = ["", owner["metadata"].get("namespace", ""), chance.choice(objects)["metadata"].get("namespace", "")]
    home = "" if (group, resource) in cluster_scoped else chance.choice(homes)
    arguments = [verb, f"{resource}.{group}{slash}{subresource}"] + [name] * bool(name) + ["-n", home] * bool(home)
    return arguments, {"resourceAttributes": {"verb": verb, "group": group, "resource": resource,
                                              "subresource": subresource, "name": name, "namespace": home}}


@pytest.mark.release_only
def test_direct_answers_agree_with_the_api_server(fresh_cluster, save):
    """5,000 questions: each of 250 requests, for 20 subjects. WHO_CAN_REQUESTS asks more."""
    cluster = fresh_cluster
    install(cluster, rbac_in("corpus"))
    cluster.start_controllers()

    def dump():
        return json.loads(cluster.kubectl("get", "clusterroles,roles,clusterrolebindings,rolebindings", "-A",
                                          "-o=json").stdout)["items"]

    objects = wait_until(lambda: (first := dump()) == dump() and first)
    state = save(*objects)
    subjects = [{"namespace": each["metadata"].get("namespace"), **subject}
                for each in objects for subject in each.get("subjects") or []]
    served = json.loads((ROOT / "server/rbac/built_in_resources.json").read_text())["items"]
    cluster_scoped = {(group["metadata"]["name"], each["resource"]) for group in served
                      for version in group["versions"] for each in version["resources"] if each["scope"] == "Cluster"}
    chance, verdicts = random.Random(1), []
    for number in range(int(os.environ.get("WHO_CAN_REQUESTS", "250"))):
        arguments, attributes = random_request(chance, objects, cluster_scoped)
        source = ("--state", state) if number % 25 else ("--kubeconfig", cluster.kubeconfig)
        listed = ask("who-can", "--direct", *arguments, *source)["subjects"]
        names = {each["name"] if each["kind"] == "Group" else identity(each)[0] for each in listed}
        for subject in chance.choices(listed, k=6) + chance.choices(subjects, k=14):
            user, groups = identity(subject)
            review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {},
                      "spec": {"user": user, "groups": groups, **attributes}}
            verdicts.append(cluster.post(review)[1]["status"]["allowed"])
            assert verdicts[-1] == bool(names & {user, *groups}), (arguments, subject)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_the_administrators_of_the_corpus(tmp_path):
    answer = ask("who-can", "--admin", "--state", data("corpus"))
    accounts = {f"{each['namespace']}/{each['name']}": each["steps"] for each in answer["subjects"]
                if each["kind"] == "ServiceAccount"}
    assert accounts.items() >= {"velero/velero-server": 0, "crossplane-system/rbac-manager": 1,
                                "cert-manager/cert-manager": 1, "rook-ceph/rook-ceph-mgr": 2}.items()
    assert "metallb-system/speaker" not in accounts
    unaided = {f"{each['namespace']}/{each['name']}" for each in answer["subjects"]
               if each["namespace"] not in ("", "kube-system") and len(each["path"]) == 1}
    assert unaided == {"argocd/argocd-application-controller", "crossplane-system/rbac-manager",
                       "flux-system/helm-controller", "flux-system/kustomize-controller",
                       "karmada-system/karmada-agent-sa", "olm/olm-operator-serviceaccount",
                       "system/controller-manager", "tekton-operator/tekton-operator", "velero/velero-server"}
    assert answer["cuts"][0] == {"binding": {"kind": "ClusterRoleBinding", "namespace": "", "name": "crd-controller"},
                                 "subjects": 5}

    def denials(config):
        (tmp_path / "config.yaml").write_text(config)
        report = portcullis("audit", "--state", data("corpus"), "--config", tmp_path / "config.yaml", "--format=json")
        return [each for each in json.loads(report.stdout)["findings"]
                if (each["policy"], each["action"]) == ("rbac-reach", "deny")]

    text = portcullis("who-can", "--admin", "--state", data("corpus")).stdout
    block = text[text.index("policies:\n"):]
    assert yaml.safe_load(block)["policies"]["rbac-reach"]["administrators"] == answer["administrators"]
    assert denials(block) == []
    # A route is reported once, at the binding that starts it.
    [denial] = denials(block.replace("rook-ceph:rook-ceph-mgr", "rook-ceph:another"))
    assert denial["object"] == {"kind": "RoleBinding", "namespace": "rook-ceph", "name": "rook-ceph-mgr"}


def test_a_subject_with_a_star_is_not_suggested_as_an_administrator(save):
    admin = role("cluster-admin")
    answer = ask("who-can", "--admin", "--state", save(binding("a", admin, user="*"), binding("b", admin, user="ann")))
    assert {each["name"] for each in answer["subjects"]} == {"*", "ann", "system:masters"}
    assert answer["administrators"]["users"] == ["ann"]


def test_who_can_goes_by_scope_name_and_certainty(save):
    question = ("get", "secret", "payment-keys", "--state", CLUSTER)
    anywhere = {"deployer": 0, "platform-team": 0, "system:masters": 0, "developers": 1}
    assert steps(*question) == steps("get", "secrets", "other", "-n", "shop", "--state", CLUSTER) == anywhere
    assert steps(*question, "-n", "shop") == {**anywhere, "checkout": 0, "ann": 1}
    assert steps(*question, "-n", "shop", "--direct").keys() == {"deployer", "platform-team", "system:masters",
                                                                 "checkout"}
    shell = role("ci/shell", rule("", "pods/exec", "create"))
    state = ("--state", CLUSTER, "--state", save(shell, binding("ci/shell", shell, user="bob")))
    assert "bob" not in steps("--admin", *state)
    [bob] = [each for each in ask("who-can", "--admin", "--possible", *state)["subjects"] if each["name"] == "bob"]
    assert (bob["steps"], bob["certain"]) == (1, False)
    assert bob["path"][0]["grants"] == [{"binding": {"kind": "RoleBinding", "namespace": "ci", "name": "shell"},
                                         "role": {"kind": "Role", "namespace": "ci", "name": "shell"}}]


def test_a_binding_that_another_backs_up_is_no_cut(save):
    again = binding("again", role("cluster-admin"), user="system:serviceaccount:ci:deployer")
    cuts = ask("who-can", "--admin", "--state", CLUSTER, "--state", save(again))["cuts"]
    assert {each["binding"]["name"]: each["subjects"] for each in cuts} == {"developers": 1, "platform-team": 1}


@pytest.mark.parametrize("words, error", [
    ("lsit pods", 'neither the API nor any role knows the verb "lsit"; did you mean "list"?'),
    ("get secrest", 'neither the API nor any role knows the resource "secrest"; did you mean "secrets"?'),
    ("get jobs.bacth", 'neither the API nor any role knows the resource "jobs.bacth"; did you mean "jobs.batch"?'),
    ("get pods/lgo", 'neither the API nor any role knows the subresource "lgo"; did you mean "log"?'),
    ("get *.app", 'neither the API nor any role knows the API group "app"; did you mean "apps"?'),
    ("get /metrics name", "a request for a URL has no name"),
    ("get", 'give a verb and a resource, as in "who-can get secrets -n team-a", or --admin'),
])
def test_a_question_that_cannot_be_meant_is_an_error(words, error):
    done = portcullis("who-can", *words.split(), "--state", CLUSTER)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", f"portcullis: {error}\n")


def test_permissions_includes_groups_and_what_can_be_reached():
    alone = ask("permissions", "ann", "--state", CLUSTER)
    assert (alone["subject"], alone["administrator"]) == (ANN, False)
    assert [(each["namespace"], each["rules"]) for each in alone["permissions"]] == \
        [("shop", [rule("batch", "jobs", "get create")])]
    [reached] = alone["reaches"]
    assert reached["subject"] == {"kind": "ServiceAccount", "namespace": "shop", "name": "checkout"}
    assert reached["permissions"][0]["rules"] == [{**rule("", "secrets", "get"), "resourceNames": ["payment-keys"]}]
    assert ask("permissions", "ann", "--as-group", "developers", "--state", CLUSTER)["administrator"]


def test_rewriting_rules_is_no_change(save):
    whole = role("a/r", rule("", "pods services", "get list"))
    parts = [role("one", rule("", "services", "list get")),
             role("a/two", rule("", "pods", "list"), rule("", "pods", "get"))]
    old = save(whole, binding("a/b", whole, user="ann"))
    new = save(*parts, *(binding(f"a/b{i}", each, user="ann") for i, each in enumerate(parts)))
    done = portcullis("diff", old, new, "--exit-code")
    assert (done.returncode, done.stdout) == (0, "Nobody's access changes.\n")


def test_diff_refuses_one_binding_with_two_roles(save):
    admin, viewer = (binding("b", role(name), user="ann") for name in ("cluster-admin", "view"))
    for old in (save(), save(admin), save(viewer)):
        done = portcullis("diff", old, save(admin, viewer))
        assert done.returncode == 2
        assert ("ClusterRoleBinding b is given twice, for ClusterRole cluster-admin and for ClusterRole view; "
                "compare one overlay at a time") in done.stderr
    assert ask("diff", save(viewer), save(admin, admin))["newAdministrators"] == [
        {"kind": "User", "namespace": "", "name": "ann"}]


def test_diff_goes_by_effect(save):
    reader = role("reader", rule("", "pods nodes", "get"))
    in_one, everywhere = (save(reader, binding(name, reader, user="ann")) for name in ("a/b", "b"))

    def changes(old, new, *flags):
        return [(each["subject"]["name"], each["namespace"], each["gained"], each["lost"])
                for each in ask("diff", old, new, *flags)["changes"]]

    assert changes(save(), in_one) == [("ann", "a", [rule("", "pods", "get")], [])]
    assert changes(in_one, everywhere) == [("ann", "", reader["rules"], [])]
    assert changes(everywhere, in_one) == [("ann", "", [], reader["rules"])]
    assert portcullis("diff", in_one, everywhere).returncode == 0
    assert portcullis("diff", in_one, everywhere, "--exit-code").returncode == 1

    part = role("part", rule("example.com", "widgets", "get"))
    part["metadata"]["labels"] = {f"{RBAC}/aggregate-to-view": "true"}
    assert changes(save(), save(part), "--state", CLUSTER) == [("developers", "ci", part["rules"], [])]

    [unknown] = ask("diff", save(), save(binding("b", role("elsewhere"), user="ann")))["changes"]
    assert unknown["unknownRolesGained"] == [{"kind": "ClusterRole", "namespace": "", "name": "elsewhere"}]


def test_new_administrators_include_those_whom_the_change_does_not_name(save):
    promoted = save(binding("b", role("cluster-admin"), user="system:serviceaccount:shop:checkout"))
    checkout = {"kind": "ServiceAccount", "namespace": "shop", "name": "checkout"}
    assert ask("diff", save(), promoted, "--state", CLUSTER)["newAdministrators"] == [checkout, ANN]
    assert ask("diff", promoted, save(), "--state", CLUSTER)["formerAdministrators"] == [checkout, ANN]


def test_names_stay_text_in_markdown_and_pictures(save):
    state = save(binding("b", role("cluster-admin"), user='a"]\n``` <b>\\`'))
    markdown = portcullis("diff", save(), state, "--format=markdown").stdout
    assert '  n0["User a#34;#93;#92;n#96;#96;#96; #60;b#62;#92;#96;"]\n' in markdown
    assert '\n```` User a"]\\n``` <b>\\` ````\n\n````text\n' in markdown
    dot = portcullis("who-can", "--admin", "--state", state, "--format=dot").stdout
    assert '  n0 [label="User a\\"]\\\\n``` <b>\\\\`"];\n' in dot


def test_markdown_fits_in_a_comment(save):
    many = [binding(f"team-{i}/b", role("edit"), user=f"user-{i}") for i in range(60)]
    markdown = portcullis("diff", save(), save(*many), "--format=markdown").stdout
    assert len(markdown) < 65_536 and markdown.endswith("more changes. `--format text` shows them all.\n")
