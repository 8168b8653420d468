"""`check` on folders as projects keep them, with the real helm and kubectl for --render."""

import json

import pytest
import yaml

from harness.commands import check, write_tree
from harness.objects import RBAC, binding, role, rule
from harness.processes import portcullis, program

ROLE = f"""\
apiVersion: {RBAC}/v1
kind: ClusterRole
metadata:
  name: reader
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [pod]
    verbs: [get]
"""
BINDING = f"""\
apiVersion: {RBAC}/v1
kind: ClusterRoleBinding
metadata: {{name: reader}}
roleRef: {{apiGroup: {RBAC}, kind: ClusterRole, name: reader}}
subjects: [{{kind: ServiceAccount, name: web, namespace: shop}}]
"""
PATCH = "".join(line for line in BINDING.splitlines(True) if not line.startswith("roleRef"))
CHART = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
TEMPLATE = "{{- if .Values.rbac }}\n" + ROLE.replace("reader", "{{ .Release.Name }}") + "{{- end }}\n"


def places(report):
    return [(each["file"], each["line"]) for each in report["findings"] if each["policy"] == "dead-rules"]


def not_judged(report):
    return [each["message"] for each in report["notJudged"]]


def test_what_is_no_manifest_is_counted_and_the_rest_is_judged(tmp_path):
    write_tree(tmp_path, {
        "config/role.yaml": ROLE,
        "chart/Chart.yaml": CHART,
        "chart/values.yaml": "kind: Role\n",
        "chart/templates/service.yaml": "{{- if .Values.on }}\nkind: Service\n{{- end }}\n",
        "site/page.yaml": "title: {{ .Title }}\n",
        "tsconfig.json": '// settings\n{"a": [1,]\n',
        "numbers.json": "[1, 2]",
        "empty.yaml": "",
    })
    report = check(".", cwd=tmp_path)
    assert places(report) == [("./config/role.yaml", 9)] and not not_judged(report)
    assert report["summary"] == {"checked": 1, "passedOver": 0, "filesPassedOver": 7, "exempt": 0}


@pytest.mark.parametrize("files, message", [
    ({"chart/Chart.yaml": CHART, "chart/templates/r.yaml": TEMPLATE},
     "./chart/templates/r.yaml: this is a Helm template; --render judges the result"),
    ({"r.yaml": ROLE.replace("reader", "{{ name }}")},
     "./r.yaml:4: this is an unrendered template; pipe what it renders to"),
    ({"r.yaml": ROLE.replace("reader", '"{{ name }}"')}, "./r.yaml:1: this is an unrendered template"),
    ({"r.yaml": ROLE.replace("reader", '"{{ get "name" }}"')}, "./r.yaml: this is an unrendered template"),
    ({"r.yaml": ROLE.replace("[pod]", "${RESOURCES}")}, "./r.yaml:10: this is an unrendered template"),
    ({"p.yaml": PATCH}, "./p.yaml:1: this looks like a kustomize patch, not a whole ClusterRoleBinding"),
    ({"p.yaml": ROLE, "kustomization.yaml": "patches: [{path: p.yaml}]"},
     "./p.yaml: this is a kustomize patch; --render judges the result"),
    ({"p.yaml": "- op: add\n  path: /rules/-\n", "kustomization.yaml": "patchesJson6902: [{path: p.yaml}]"},
     "./p.yaml: this is a kustomize patch; --render judges the result"),
    ({"b.yaml": BINDING.replace(", namespace: shop", ""), "kustomization.yaml": "resources: [b.yaml]"},
     "./b.yaml:1: this leaves a subject's namespace to kustomize; --render judges the result"),
], ids=["helm", "jinja", "quoted", "nested-quotes", "envsubst", "lone-patch", "patch", "json-patch", "base"])
def test_rbac_that_is_not_whole_is_named(tmp_path, files, message):
    write_tree(tmp_path, {"role.yaml": ROLE, **files})
    report = check(".", cwd=tmp_path)
    assert (places(report), not_judged(report)) == ([("./role.yaml", 9)], [message])


@pytest.mark.parametrize("text, error", [
    (ROLE.replace("[get]", "get"), "./bad/r.yaml:8: rules[0].verbs must be a list, not a string"),
    (ROLE.replace("[pod]", "[pod"), "./bad/r.yaml:11: YAML syntax error"),
    (ROLE.replace("ClusterRole", "Clusterrole"), "./bad/r.yaml:2: kind must be"),
], ids=["type", "syntax", "kind"])
def test_a_broken_manifest_is_an_error_and_hides_nothing(tmp_path, text, error):
    write_tree(tmp_path, {"bad/r.yaml": text, "role.yaml": ROLE})
    done = portcullis("check", ".", "--format=json", cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.startswith(f"portcullis: {error}")
    assert places(json.loads(done.stdout)) == [("./role.yaml", 9)]
    assert not not_judged(check(".", "--exclude=bad", cwd=tmp_path))


def test_what_was_not_judged_is_no_pass(tmp_path):
    write_tree(tmp_path, {"chart/Chart.yaml": CHART, "chart/templates/r.yaml": TEMPLATE})
    assert portcullis("check", "chart/templates/r.yaml", cwd=tmp_path).returncode == 2
    alone = portcullis("check", ".", cwd=tmp_path)
    assert alone.returncode == 2 and "nothing to check" in alone.stderr and "--render" in alone.stdout

    write_tree(tmp_path, {"account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}"})
    assert [portcullis("check", ".", flag, cwd=tmp_path).returncode
            for flag in ("--fail-on=deny", "--fail-on=warn")] == [0, 1]


def test_objects_without_rbac_pass():
    done = portcullis("check", "-", stdin="{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}")
    assert (done.returncode, done.stdout) == (
        0, "0 objects checked: 0 denials, 0 warnings; 1 other object passed over\n")


def test_an_openshift_template(tmp_path):
    reader = role("${PROJECT_NAME}/${NAME}-reader", rule("", "${WHAT}", "get"))
    legacy = {**binding("a/b", reader, user="ann"), "apiVersion": "v1"}
    template = {"apiVersion": "template.openshift.io/v1", "kind": "Template", "metadata": {"name": "team"},
                "objects": [reader, role("a/open", rule("", "${PROJECT_NAME}", "get")), legacy],
                "parameters": [{"name": "NAME", "value": 'a"b'}, {"name": "WHAT", "value": "pod"},
                               {"name": "PROJECT_NAME"}]}
    text = yaml.dump(template)
    write_tree(tmp_path, {"t.yaml": text})
    report = check(".", "--policy=dead-rules", cwd=tmp_path)
    [finding] = report["findings"]
    assert finding["object"] == {"kind": "Role", "namespace": "project-name", "name": 'a"b-reader'}
    assert "${WHAT}" in text.splitlines()[finding["line"] + 2]
    assert [message.partition(": ")[2] for message in not_judged(report)] == [
        "these rules use a parameter that has no default; pipe the output of `oc process`",
        f"this RoleBinding is in OpenShift's own format, not that of {RBAC}/v1"]


def test_a_rendered_chart_is_traced_to_its_templates(tmp_path):
    program("helm")
    write_tree(tmp_path, {
        "-web/Chart.yaml": CHART, "-web/values.yaml": "rbac: true\n", "-web/templates/r.yaml": TEMPLATE,
        "-web/charts/db/Chart.yaml": CHART.replace("web", "db"), "-web/charts/db/templates/r.yaml": ROLE,
        "broken/Chart.yaml": CHART, "broken/templates/a.yaml": '{{ fail "set a host" }}',
    })
    report = check(".", "--render", cwd=tmp_path)
    assert sorted(places(report)) == [("./-web/charts/db/templates/r.yaml", 9), ("./-web/templates/r.yaml", 10)]
    [message] = not_judged(report)
    assert message.startswith("./broken: `helm template` failed: ") and message.endswith("set a host")

    missing = portcullis("check", ".", "--render", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert (missing.returncode, missing.stderr) == (
        2, "portcullis: --render needs helm on PATH: No such file or directory\n")


def test_rendered_overlays_are_traced_to_their_base(tmp_path):
    program("kubectl")
    write_tree(tmp_path, {
        "base/kustomization.yaml": "resources: [rbac.yaml]\n", "base/rbac.yaml": BINDING + "---\n" + ROLE,
        "test/kustomization.yaml": "namePrefix: test-\nresources: [../base]\n",
        "live/kustomization.yaml": "namePrefix: live-\nresources: [../base]\npatches: [{path: p.yaml}]\n",
        "live/p.yaml": PATCH.replace("ServiceAccount, name: web, namespace: shop", "User, name: ann"),
    })
    report = check(".", "--render", cwd=tmp_path)
    assert (places(report), not_judged(report), report["summary"]["checked"]) == ([("./base/rbac.yaml", 15)], [], 4)
    assert report["findings"][-1]["object"]["name"] == "live-reader"
