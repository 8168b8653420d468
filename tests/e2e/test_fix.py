"""`check --fix`, and the same edits in SARIF."""

import json
import random
import re

import pytest
import yaml

from harness.commands import check, write
from harness.objects import RBAC, binding, role, rule
from harness.processes import EXAMPLES, portcullis

MISSPELT = yaml.dump(role("shop/reader", rule("", "pod", "get")))
ENCODINGS = {"utf-8": b"", "utf-16-le": b"\xff\xfe", "utf-16-be": b"\xfe\xff"}
# A slip, and what was meant.
VERBS = [("Get", "get"), ("LIST", "list"), ("watch", "watch"), ("create", "create")]
RESOURCES = [("pod", "pods"), ("ConfigMap", "configmaps"), ("Services", "services"), ("events", "events")]
GROUPS = [("core", ""), ("v1", ""), ("", "")]


def random_file(seed):
    """A function that gives one file's bytes: with its slips, or as it should be once they are fixed."""
    def make(fixed):
        chance = random.Random(seed)

        def word(pair):
            quote = '"' if is_json else chance.choice(["", "'", '"'])
            text = pair[fixed]
            return f"{quote}{text}{quote}" if quote or text and pair[0] else f'"{text}"'

        def comment():
            return chance.choice(["", "", "  # pod: Get", " # \u00e9\U0001f512"])

        def field(key, pairs, lead):
            words = [word(pair) for pair in pairs]
            if is_json:
                return f'"{key}": [{chance.choice([",", ", ", separator]).join(words)}]'
            if chance.random() < 0.5:
                return f"{key}: [{chance.choice([',', ', ']).join(words)}]{comment()}"
            dash = lead + chance.choice(["", "  "])
            return f"{key}:{comment()}" + "".join(f"\n{dash}- {each}{comment()}" for each in words)

        def a_rule(lead):
            fields = [field("apiGroups", [chance.choice(GROUPS)], lead),
                      field("resources", chance.sample(RESOURCES, chance.randint(1, 4)), lead),
                      field("verbs", VERBS[:1] + chance.sample(VERBS[1:], chance.randint(0, 3)), lead)]
            chance.shuffle(fields)
            return "{" + separator.join(fields) + "}" if is_json else f"{lead[2:]}- " + f"\n{lead}".join(fields)

        def a_role(number):
            lead = chance.choice(["  ", "    "])
            rules = [a_rule(lead) for _ in range(chance.randint(1, 3))]
            if is_json:
                return (f'{{"apiVersion": "{RBAC}/v1", "kind": "Role", "metadata": {{"name": "r\u00e9{number}"}},\n'
                        f'"rules": [{separator.join(rules)}]}}')
            return (f"apiVersion: {RBAC}/v1\nkind: Role{comment()}\nmetadata: {{name: r\u00e9{number}}}\nrules:\n" +
                    "\n".join(rules))

        separator = ",\n\t"
        is_json, is_list = chance.random() < 0.25, chance.random() < 0.3
        roles = [a_role(number) for number in range(chance.randint(1, 3))]
        if not is_list:
            text = ("\n" if is_json else "\n---\n").join(roles)
        elif is_json:
            text = f'{{"apiVersion": "v1", "kind": "List", "items": [{separator.join(roles)}]}}'
        else:
            text = "items:\n" + "".join("- " + each.replace("\n", "\n  ") + "\n" for each in roles) + "kind: List"
        text = (text + chance.choice(["", "\n"])).replace("\n", chance.choice(["\n", "\r\n", "\r"]))
        encoding = chance.choice(list(ENCODINGS))
        return (ENCODINGS[encoding] or chance.choice([b"", b"\xef\xbb\xbf"])) + text.encode(encoding)

    return make


def test_fix_removes_its_findings_changes_no_other_byte_and_then_nothing(tmp_path):
    files = {tmp_path / f"{seed}.yaml": random_file(seed) for seed in range(200)}
    for path, make in files.items():
        path.write_bytes(make(False))
    assert {each["file"] for each in check(tmp_path, "--policy=dead-rules")["findings"]} == set(map(str, files))

    report = check(tmp_path, "--policy=dead-rules", "--fix")
    assert (report["findings"], report["notFixed"], report["notJudged"]) == ([], [], [])
    for path, make in files.items():
        assert path.read_bytes() == make(True), path

    inodes = {path: path.stat().st_ino for path in tmp_path.iterdir()}
    assert "fixed" not in check(tmp_path, "--policy=dead-rules", "--fix")
    assert {path: path.stat().st_ino for path in files} == inodes


def test_sarif_carries_the_same_edits(tmp_path):
    path = tmp_path / "role.yaml"
    text = MISSPELT.replace("- get", "- 'Get' # \U0001f512").replace("- pod", '  ["\U0001f512", pod]')
    path.write_text(text)
    [run] = json.loads(portcullis("check", path, "--format=sarif").stdout)["runs"]
    lines = text.splitlines(True)
    edits = [each for result in run["results"] for fix in result.get("fixes", [])
             for each in fix["artifactChanges"][0]["replacements"]]
    for each in edits:
        region = each["deletedRegion"]
        line = lines[region["startLine"] - 1]
        lines[region["startLine"] - 1] = (line[:region["startColumn"] - 1] + each["insertedContent"]["text"] +
                                          line[region["endColumn"] - 1:])
    check(path, "--fix")
    assert len(edits) == 2 and "".join(lines) == path.read_text()


def test_a_file_keeps_its_mode_and_its_links(tmp_path):
    path, link = tmp_path / "role.yaml", tmp_path / "link.yaml"
    path.write_text(MISSPELT)
    path.chmod(0o640)
    link.symlink_to(path)
    assert len(check(tmp_path, "--fix")["fixed"]) == 1
    assert (path.read_text(), path.stat().st_mode & 0o777) == (MISSPELT.replace("pod", "pods"), 0o640)
    assert link.is_symlink() and len(list(tmp_path.iterdir())) == 2


def test_a_link_out_of_the_folder_is_fixed_only_if_it_is_named(tmp_path):
    outside, link = tmp_path / "repository-other.yaml", tmp_path / "repository/link.yaml"
    outside.write_text(MISSPELT)
    link.parent.mkdir()
    link.symlink_to(outside)
    report = check(link.parent, "--fix")
    assert [note["message"].split(": ", 1)[1] for note in report["notFixed"]] == [
        "it is a symbolic link to a file outside the paths given"]
    assert (len(report["findings"]), report["fixed"], outside.read_text()) == (1, [], MISSPELT)
    assert len(check(link, "--fix")["fixed"]) == 1
    assert link.is_symlink() and outside.read_text() == MISSPELT.replace("pod", "pods")


@pytest.mark.parametrize("text, why", [
    (MISSPELT.replace("- pod", "- &what pod"), "it is part of a YAML anchor or alias, which other values may share"),
    ("# Code generated by a tool. DO NOT EDIT.\n" + MISSPELT, "this is generated output, so change its source"),
], ids=["anchor", "generated"])
def test_what_is_left_alone_is_named(tmp_path, text, why):
    (tmp_path / "role.yaml").write_text(text)
    output = portcullis("check", "role.yaml", "--fix", cwd=tmp_path).stdout
    assert re.search(rf"^not fixed: role.yaml:\d+: {why}$", output, re.M) and '"pod" matches nothing' in output
    assert (tmp_path / "role.yaml").read_text() == text


def test_standard_input_is_still_judged_once_files_are_fixed(tmp_path):
    (tmp_path / "role.yaml").write_text(MISSPELT)
    report = check(tmp_path, "-", "--fix", stdin=MISSPELT.replace("reader", "piped"))
    assert [[each["file"] for each in report[key]] for key in ("fixed", "notFixed", "findings")] == [
        [str(tmp_path / "role.yaml")], ["<stdin>"], ["<stdin>"]]


def test_a_fix_that_adds_permissions_is_only_shown(tmp_path):
    files = {tmp_path / path.name: path.read_text()
             for path in (EXAMPLES / "state/hypershift.yaml", EXAMPLES / "manifests/node-tuning-role.yaml")}
    for path, text in files.items():
        path.write_text(text)
    [finding] = check(tmp_path, "--fix", "--policy=rbac-delegation")["findings"]
    assert "configmaps/finalizers" in finding["fix"] and all(path.read_text() == text for path, text in files.items())


def test_a_binding_that_just_misses_is_mended(tmp_path):
    reader = role("pod-reader", rule("", "pods", "get"))
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "shop", "name": "web"}}
    meant = {**binding("web", reader), "subjects": [{"kind": "ServiceAccount", "name": "web", "namespace": "shop"}]}
    path = write(tmp_path / "rbac.yaml", reader, account, meant)
    right = path.read_text()
    path.write_text(right.replace("  name: pod-reader\nsubjects", "  name: pod-readers\nsubjects")
                    .removesuffix("  namespace: shop\n"))
    report = check(path, "--fix")
    assert (report["findings"], len(report["fixed"]), path.read_text()) == ([], 2, right)
