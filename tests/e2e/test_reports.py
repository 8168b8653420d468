"""What `check` and `audit` print, in each format."""

import json
import re

import pytest
import yaml

from harness.commands import check, write
from harness.objects import binding, role, rule
from harness.processes import EXAMPLES, data, portcullis

SCC_ROLE = (EXAMPLES / "manifests/scc-role.yaml").read_text()
MISSPELT = [role(f"team-{number}/reader", rule("", "pod", "get")) for number in range(6)]
SECRETS = role("secrets", rule("", "secrets", "get"))
EXPOSED = [SECRETS, binding("public", SECRETS, group="system:unauthenticated")]


@pytest.fixture
def state(tmp_path):
    return write(tmp_path / "state.yaml", *MISSPELT, yaml.safe_load(SCC_ROLE), *EXPOSED)


def audit(state, *flags):
    return portcullis("audit", "--platform=kubernetes", "--state", state, *flags)


def policies(done):
    return {each["policy"] for each in json.loads(done.stdout)["findings"]}


def test_security_comes_first_repeats_are_folded_and_policies_are_summed(state):
    text = audit(state).stdout
    order = list(dict.fromkeys(re.findall(r"^\w+: .*?: \[([\w-]+)\]", text, re.M)))
    assert order == ["rbac-exposure", "platform-rules", "dead-rules"]
    assert ("  The same in Role team-1/reader (rules[0]), Role team-2/reader (rules[0]), "
            "Role team-3/reader (rules[0]) and 2 more, which --verbose lists\n") in text
    assert re.search(r"POLICY +DENY +WOULD DENY +WARN\n(.*\n)+platform-rules +1 +0 +0\ndead-rules +0 +0 +6\n", text)
    assert audit(state, "--verbose").stdout.count("[dead-rules]") == 6


def test_the_corpus_fits_in_200_lines():
    text = audit(data("corpus")).stdout
    assert len(text.splitlines()) <= 200 and "exemptions:" not in text
    assert re.match(r"\w+: .*?: \[rbac-", text)


def test_filters_and_the_exit_status(state):
    assert policies(audit(state, "--format=json", "-n", "nim-service")) == {"platform-rules"}
    assert policies(audit(state, "--format=json", "--policy=dead-rules")) == {"dead-rules"}
    assert [audit(state, "--policy=dead-rules", f"--fail-on={level}").returncode
            for level in ("deny", "warn")] == [0, 1]
    slip = audit(state, "--policy=dead-rule")
    assert (slip.returncode, slip.stderr) == (
        2, 'portcullis: --policy: unknown policy "dead-rule"; did you mean "dead-rules"?\n')


def test_findings_become_exemptions_which_can_be_listed(state, tmp_path):
    before = json.loads(audit(state, "--format=json").stdout)["findings"]
    (tmp_path / "config.yaml").write_text(audit(state, "--format=exemptions").stdout)
    flags = ("--format=json", "--config", tmp_path / "config.yaml", "--fail-on=warn")
    done = audit(state, *flags)
    assert (done.returncode, policies(done), json.loads(done.stdout)["unused"]) == (0, set(), [])

    listed = audit(state, *flags, "--show-exempt")
    exempt = json.loads(listed.stdout)["findings"]
    assert listed.returncode == 0 and [each["message"] for each in exempt] == [each["message"] for each in before]
    assert {(each["action"], each["exemption"]) for each in exempt} == {("exempt", "it was there before Portcullis")}


def test_a_star_in_a_name_is_not_made_into_a_pattern(tmp_path):
    state = write(tmp_path / "state.yaml", role("*", rule("", "pod", "get")))
    assert yaml.safe_load(audit(state, "--format=exemptions").stdout) == {"exemptions": None}


def test_each_format_tells_a_would_be_denial_from_a_warning(tmp_path):
    state = write(tmp_path / "state.yaml", yaml.safe_load(SCC_ROLE), MISSPELT[0])
    config = write(tmp_path / "config.yaml", {"maxMode": "warn"})

    def report(form):
        return audit(state, "--config", config, f"--format={form}").stdout

    assert report("text").count("(enforce mode would deny this)") == 1
    assert "2 warnings (1 that enforce mode would deny)" in report("text")
    assert [(each["action"], each["severity"]) for each in json.loads(report("json"))["findings"]] == [
        ("warn", "deny"), ("warn", "warn")]
    assert [(each["level"], each.get("properties")) for each in json.loads(report("sarif"))["runs"][0]["results"]] == [
        ("warning", {"wouldDeny": True}), ("warning", None)]
    assert [result["properties"].get("wouldDeny") for each in json.loads(report("policyreport"))["items"]
            for result in each["results"]] == ["true", None]


@pytest.mark.parametrize("form", ["text", "json", "sarif", "policyreport", "exemptions"])
def test_a_name_cannot_steer_the_terminal(tmp_path, form):
    name = "a\u009b31m\u202eb"
    state = write(tmp_path / "state.yaml", role(name, rule("", "pod", "get")))
    output = audit(state, f"--format={form}").stdout
    assert output.isascii() and r"u009b31m" in output
    assert check(state)["findings"][0]["object"]["name"] == name


def sarif_results(*arguments, **options):
    """Asserts what GitHub's "SARIF support for code scanning" marks as required."""
    log = json.loads(portcullis(*arguments, "--platform=gke", "--format=sarif", **options).stdout)
    [run] = log["runs"]
    assert log["$schema"] and log["version"] == "2.1.0" and run["tool"]["driver"]["name"]
    rules = run["tool"]["driver"]["rules"]
    for each in rules:
        assert each["id"] and each["help"]["text"]
        assert all(0 < len(each[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription"))
    for each in run["results"]:
        assert rules[each["ruleIndex"]]["id"] == each["ruleId"] and each["message"]["text"]
        assert not re.search("[{}]", each["message"]["text"].replace("{{", "").replace("}}", ""))
        [location] = each["locations"]
        region = location["physicalLocation"]["region"]
        assert all(region[key] >= 1 for key in ("startLine", "startColumn", "endLine", "endColumn"))
    fingerprints = [each["partialFingerprints"]["primaryLocationLineHash"] for each in run["results"]]
    assert len(set(fingerprints)) == len(fingerprints)
    return run["results"]


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], *location["region"].values()


def test_sarif_gives_every_result_a_place(tmp_path):
    path = tmp_path / "my role#1.yaml"
    path.write_text(SCC_ROLE)
    for arguments, expected in [(("check", "."), ("my%20role%231.yaml", 10, 5, 13, 17)),
                                (("check", path), ("my%20role%231.yaml", 10, 5, 13, 17)),
                                (("check", "-"), ("stdin", 10, 5, 13, 17)),
                                (("audit", "--state", path), ("my%20role%231.yaml", 10, 5, 13, 17)),
                                (("audit", "--state=-"),
                                 ("cluster/namespaces/nim-service/roles/model-cache", 1, 1, 1, 1))]:
        [result] = sarif_results(*arguments, cwd=tmp_path, stdin=SCC_ROLE)
        assert (result["level"], place(result)) == ("error", expected)


def test_sarif_keeps_a_name_as_text_and_an_alert_through_an_edit():
    text = yaml.dump(role("{0}[a](b)", rule("", "pod", "get"), rule("", "pod", "list")))
    before, after = (sarif_results("check", "-", "--policy=dead-rules", stdin=lead + text) for lead in ("", "# why\n"))
    assert before[0]["message"]["text"].startswith("ClusterRole {{0}}[a] (b): ")
    assert [each["partialFingerprints"] for each in before] == [each["partialFingerprints"] for each in after]
