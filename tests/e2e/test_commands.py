"""check, audit and review, with no cluster."""

import json
import os
import pty
import re
import subprocess

import pytest
import yaml

from harness.commands import check, denials, write
from harness.objects import RBAC, binding, load_all, role, rule
from harness.processes import BINARY, EXAMPLES, ROOT, data, portcullis, run

SCC_ROLE = (EXAMPLES / "manifests/scc-role.yaml").read_text()
PODS = rule("", "pods", "get")


def test_every_command_has_an_example():
    assert re.fullmatch(r"portcullis \d+\.\d+\.\d+\n", portcullis("--version").stdout)
    overview = portcullis("--help").stdout
    commands = re.findall(r"^  (\w[\w-]*) ", overview.partition("Subcommands:")[2].partition("Examples:")[0], re.M)
    assert {"serve", "check", "audit"} < set(commands)
    for command in commands:
        assert f"portcullis {command}" in portcullis(command, "--help").stdout.partition("Example:")[2]
    assert portcullis("chek").returncode == portcullis().returncode == 2


def test_one_check_reports_both_short_links(tmp_path):
    for path in data("hypershift/chain").iterdir():
        text = path.read_text()
        (tmp_path / path.name).write_text(text if path.name > "3" else text.replace("configmaps/finalizers, ", ""))
    [finding] = denials(check(tmp_path))
    assert "1. ClusterRole hypershift-operator\n  2. Role clusters-example/control-plane-operator" in finding["fix"]
    assert portcullis("check", tmp_path).stdout.count("✗ lacks * on configmaps/finalizers") == 2
    assert not denials(check(data("hypershift/chain")))


def test_the_corpus():
    for path in data("corpus").glob("*.yaml"):
        report = check(path)
        assert report["summary"]["checked"] > 0
        assert {finding["policy"] for finding in denials(report)} <= {"platform-rules"}
    assert [finding["line"] for finding in denials(check(data("corpus/nim-operator.yaml")))] == [360]
    assert not denials(check(data("corpus/nim-operator-pr914.yaml")))
    assert len(denials(check(data("corpus/opentelemetry-operator.csv.yaml")))) == 1


@pytest.mark.parametrize("content", [
    SCC_ROLE.replace("\n", "\r\n").encode(),
    SCC_ROLE.encode("utf-8-sig"),
    SCC_ROLE.replace("\n", "\r\n").encode("utf-16"),
    b"\xfe\xff" + SCC_ROLE.encode("utf-16-be"),
    SCC_ROLE.rstrip().encode() + b"  # why\n---\n---\n# nothing\n",
    SCC_ROLE.replace("verbs: [get]", "<<: &read {verbs: [get]}")
    .replace("verbs: [use]", "<<: [{verbs: [use]}, *read]").encode(),
], ids=["crlf", "bom", "utf-16", "utf-16-be", "comments", "merge-keys"])
def test_files_as_people_save_them(tmp_path, content):
    path = tmp_path / "role.yaml"
    path.write_text(SCC_ROLE)
    clean = check(path)
    path.write_bytes(content)
    assert check(path) == clean and clean["findings"][0]["line"] == 10
    assert "10 |   - apiGroups: [security.openshift.io]\n" in portcullis("check", path, "--platform=gke").stdout


def test_lists_and_json_streams():
    item = yaml.safe_load(SCC_ROLE)
    bare = {key: item[key] for key in ("metadata", "rules")}
    for text in (yaml.dump({"apiVersion": "v1", "kind": "List", "items": [role("a/r"), item]}),
                 yaml.dump({"apiVersion": "v1", "kind": "ConfigMap", "items": [item]}),
                 json.dumps({**role("a/r"), "items": [item]}, indent=1),
                 json.dumps({"apiVersion": f"{RBAC}/v1", "kind": "RoleList", "items": [bare]}, indent="\t"),
                 json.dumps(role("a/r"), indent=1) + "\n" + json.dumps(item, indent=1)):
        [finding] = check("-", stdin=text)["findings"]
        assert "security.openshift.io" in "".join(text.splitlines()[finding["line"] - 1:][:3])


@pytest.mark.parametrize("text", [
    "kind: Role\nrules: []\n<<: {rules: [{verbs: ['*']}]}",
    "kind: Role\n<<: {rules: []}\n<<: {rules: [{verbs: ['*']}]}",
    "kind: RoleList\nitems: [{metadata: {name: r}, rules: [], <<: {rules: [{verbs: ['*']}]}}]",
    "kind: Template\nobjects: [{rules: [], <<: {rules: [{verbs: ['*']}]}}]",
])
def test_a_merge_that_tools_read_differently_is_refused(text):
    done = portcullis("diff", "-", EXAMPLES / "access/new.yaml", stdin=text)
    assert (done.returncode, done.stderr) == (2, (
        'portcullis: <stdin>:2: a later merge key (<<) sets "rules" again, and kubectl and kustomize differ on '
        "which value counts; write one merge key, before the other keys\n"))


@pytest.mark.parametrize("other", ["kind: Pod\n<<: {a: 1}\na: 2", "kind: Pod\na: 1\n<<: [{a: 1, b: 1}, {b: 2}]",
                                   "job: {image: a, <<: {image: b}}"])
def test_other_merges_are_read(other):
    assert len(check("-", stdin=f"{SCC_ROLE}---\n{other}")["findings"]) == 1


@pytest.mark.parametrize("text, cause", [
    (SCC_ROLE.replace("model-cache", "{{ .Release.Name }}"), "<stdin>:5: this is an unrendered Helm template"),
    (SCC_ROLE.replace("[get]", "[get"), "<stdin>:10: YAML syntax error"),
    (SCC_ROLE.replace("[get]", "get"), "<stdin>:9: rules[0].verbs must be a list, not a string"),
    (SCC_ROLE.replace(f"{RBAC}/", ""), "<stdin>:1: a Role's apiVersion must be"),
    (SCC_ROLE.replace("kind: Role", "kind: role"), "<stdin>:2: kind must be"),
    (SCC_ROLE.replace("k8s.io/v1", "k8s.com/v1"), "<stdin>:1: a Role's apiVersion must be"),
    (SCC_ROLE + SCC_ROLE, "<stdin>:15: a second object starts here"),
    ('{"a":' * 200 + "1" + "}" * 200, "nested too deeply"),
    ("", "nothing to check"),
    ("kind: Pod", "nothing to check"),
    ((EXAMPLES / "reviews/dead-rules-warned.json").read_text().replace('"Role"', '"role"'), "nothing to check"),
], ids=lambda value: value[:30])
def test_what_cannot_be_checked_says_why(text, cause):
    done = portcullis("check", "-", stdin=text)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_a_failed_export_is_not_taken_for_an_empty_cluster(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "dump.yaml").write_text("# nothing\n---\n")
    for name in ("folder", "dump.yaml"):
        done = portcullis("audit", "--state", tmp_path / name)
        assert done.returncode == 2 and f"{name}: it holds no YAML or JSON document" in done.stderr


@pytest.mark.parametrize("text, line, fix", [
    (SCC_ROLE.replace("rules:", "rule:"), 6, "Write rules"),
    (SCC_ROLE.replace("/v1", "/v1beta1"), 1, f"Write {RBAC}/v1"),
    (yaml.dump({**role("r"), "aggregationRule": {"clusterRoleSelectors": [{"matchLabel": {"a": "b"}}]}}), 3,
     "Write matchLabels"),
], ids=["rule", "v1beta1", "matchLabel"])
def test_slips_outside_the_rules(text, line, fix):
    assert (line, fix) in [(each["line"], each["fix"]) for each in check("-", stdin=text)["findings"]]


def test_the_stock_roles_are_known_without_a_cluster(tmp_path):
    bootstrap = data("corpus/kubernetes-bootstrap.yaml")
    permissions = {(group, resource, verb) for item in load_all(bootstrap) for each in item.get("rules") or []
                   for group in each.get("apiGroups", []) for resource in each["resources"] for verb in each["verbs"]
                   if group not in ("extensions", "*")}
    rules = [{"name": " ".join(each), "grants": [rule(*each)]} for each in sorted(permissions)]
    config = write(tmp_path / "config.yaml", {"policies": {"forbidden-grants": {"rules": rules}}})
    bindings = write(tmp_path / "bindings.yaml", *(binding(f"to-{name}", role(name), group="system:authenticated")
                                                   for name in ("view", "edit", "admin", "cluster-admin")))

    def judged(*flags):
        return [(each["object"], each["policy"], each["policy"] == "rbac-exposure" or each["message"])
                for each in denials(check(bindings, "--config", config, *flags))]

    assert judged() == judged("--state", bootstrap) and len(judged()) > 500


def test_a_policy_that_did_not_run_is_no_pass():
    done = portcullis("check", "-", stdin=SCC_ROLE + "---\nkind: Pod\n")
    assert done.returncode == 0
    for expected in ("[platform-rules] needs a platform (--platform)", "(--as)", "1 other object passed over"):
        assert expected in done.stdout


def test_the_example_manifests_need_no_registry(tmp_path):
    offline = write(tmp_path / "config.yaml", {"registries": {"allowHosts": ["none.invalid"]}})
    [finding] = check(EXAMPLES / "manifests", "--config", offline, "--policy=cpo-capabilities")["findings"]
    assert "lacks the label" in finding["message"]


def test_a_bundle_over_a_cluster(tmp_path):
    held = role("held", PODS, rule(RBAC, "*", "create patch"))
    state = write(tmp_path / "state.yaml", held, binding("b", held, group="devs"), yaml.safe_load(SCC_ROLE))
    assert [each["action"] for each in check("-", "--state", state, stdin=SCC_ROLE)["findings"]] == ["warn"]

    reader, everything = role("a/reader", PODS), role("all", rule("*", "*", "get"))
    as_ann = ("--state", state, "--as=ann", "--as-group=devs")
    assert not check(write(tmp_path / "a.yaml", binding("a/b", reader, user="bob"), reader), *as_ann)["findings"]
    self_granting = write(tmp_path / "b.yaml", everything, binding("mine", everything, user="ann"))
    assert [each["policy"] for each in denials(check(self_granting, *as_ann))] == ["rbac-escalation"] * 2

    homeless = SCC_ROLE.replace("  namespace: nim-service\n", "")
    assert check("-", "-n", "there", stdin=homeless)["findings"][0]["object"]["namespace"] == "there"


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(variables, coloured):
    screen, terminal = pty.openpty()
    subprocess.run([BINARY, "check", EXAMPLES / "manifests/scc-role.yaml", "--platform=gke"], stdout=terminal,
                   env=variables, timeout=60)
    assert (b"\x1b[" in os.read(screen, 65536)) == coloured
    os.close(screen)
    os.close(terminal)


def test_audit_lists_what_matches_nothing(tmp_path):
    config = yaml.safe_load((EXAMPLES / "config.yaml").read_text())
    config["policies"]["rbac-delegation"] = {"links": [{"grantor": "g", "role": {"kind": "Role", "name": "none"}}]}
    config["policies"]["forbidden-grants"]["rules"][0]["grants"].append(rule("", "gadgets", "get"))
    config["exemptions"] = [{"policy": "platform-rules", "names": [name], "reason": name} for name in ("model-*", "x")]
    done = portcullis("audit", "--format=json", "--config", write(tmp_path / "config.yaml", config),
                      "--state", EXAMPLES / "state", "--state", EXAMPLES / "manifests")
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert {finding["policy"] for finding in report["findings"]} == {"rbac-delegation", "cpo-capabilities"}
    assert [line.rpartition(": ")[2] for line in report["unused"]] == [
        "the link matches no role", "contract karmada-agent matches no role",
        'the API group "" has no such resource. Drop it, or name the group that serves it',
        'the exemption "x" matches nothing']


def test_review_refuses_what_would_mislead():
    scc_role, other = EXAMPLES / "manifests/scc-role.yaml", EXAMPLES / "manifests/node-tuning-role.yaml"
    assert "must be an earlier version of" in portcullis("review", scc_role, "--old", other).stderr
    assert "an AdmissionReview already" in portcullis("review", EXAMPLES / "reviews/dead-rules-warned.json").stderr


def test_review_wraps_an_update():
    path = EXAMPLES / "manifests/scc-role.yaml"
    request = json.loads(portcullis("review", path, "--old", path, "--as=system:serviceaccount:a:b").stdout)["request"]
    assert (request["operation"], request["object"], request["oldObject"]) == ("UPDATE", *load_all(path) * 2)
    assert "system:serviceaccounts:a" in request["userInfo"]["groups"]


def transcripts(page):
    """Each `$ command` of the page's console blocks, with the output that the page gives for it."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(), re.S)
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)


PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
         if "```console" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_transcripts_in_the_docs_are_real(page, request):
    """Commands run in the project's root. One that calls port 8443 gets the server of scripts/run."""
    assert transcripts(page)
    for command, expected in transcripts(page):
        if ":8443" in command:
            server = request.getfixturevalue("examples")
            command = command.replace(":8443", f":{server.port}").replace("certs/dev", str(server.tls))
        done = run("bash", "-c", command, check=False, cwd=ROOT,
                   env={**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"})
        assert done.stdout + done.stderr == expected, command
