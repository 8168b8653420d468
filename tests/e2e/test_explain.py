"""explain, and the errors and validation of the real API server that it and broken-bindings rely on."""

import gzip
import json
import re

import pytest
import yaml

from harness.objects import RBAC, binding, role, rule
from harness.processes import BINARY, EXAMPLES, data, portcullis, run

WEB = "system:serviceaccount:shop:web"


def refusal(verb, resource, group="", user="bob", namespace="a", name=""):
    scope = f'in the namespace "{namespace}"' if namespace else "at the cluster scope"
    named = f' "{name}"' if name else ""
    return (f'{resource}{named} is forbidden: User "{user}" cannot {verb} resource "{resource}" '
            f'in API group "{group}" {scope}\n')


def to_account(reference, to, namespace="shop", name="web"):
    return {**binding(reference, to), "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}]}


def test_explain_merges_errors_and_spots_another_platforms():
    log = refusal("list", "pods") * 3 + refusal("watch", "pods") + refusal("get", "routes", "route.openshift.io")
    output = portcullis("explain", "--platform=eks", stdin=log).stdout
    assert yaml.safe_load(output) == [rule("", "pods", "list watch")]
    assert "Do not add get on routes in route.openshift.io" in output


def test_explain_reads_the_webhooks_own_denial(examples):
    denial = examples.post((EXAMPLES / "reviews/rbac-escalation-denied.json").read_bytes(), "/preflight")[1]
    output = portcullis("explain", "--state", EXAMPLES / "state", stdin=json.dumps(denial)).stdout
    assert yaml.safe_load(output) == [rule("", "configmaps/finalizers", "*")] and "2. Role clusters-example/" in output


READER = role("reader", rule("", "pods", "list"))
ADD_LIST = [rule("", "pods", "list")]
WEB_POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web"},
           "spec": {"serviceAccountName": "web", "containers": []}}
GIVEN_TO_DEFAULT = ("Cause: ClusterRole reader has list on pods, but ClusterRoleBinding b gives it to ServiceAccount "
                    "shop/default, not to ServiceAccount shop/web.")


@pytest.mark.parametrize("state, causes, rules", [
    ([READER, to_account("b", READER, name="shop-web")],
     ["Cause: ClusterRole reader has list on pods, but ClusterRoleBinding b gives it to ServiceAccount shop/shop-web, "
      "not to ServiceAccount shop/web.", 'Set subjects[0].name to "web" in that binding.'], None),
    ([READER, binding("b", READER, user="web")],
     ["Cause: ClusterRole reader has list on pods, but ClusterRoleBinding b gives it to User web, not to "
      "ServiceAccount shop/web.",
      'Write subjects[0] as {kind: ServiceAccount, namespace: "shop", name: "web"} in that binding.'], None),
    ([role("web", *ADD_LIST)],
     ["Cause: ClusterRole web has list on pods, but nothing binds it.",
      "Bind it to ServiceAccount shop/web with a RoleBinding in namespace shop."], None),
    ([READER, to_account("blog/b", READER)],
     ["Cause: ClusterRole reader has list on pods, but RoleBinding blog/b grants it only in namespace blog.",
      "If the client needs only namespace blog, limit it to that."], ADD_LIST),
    ([role("own", rule("", "pod", "list")), to_account("b", role("own"))],
     ['Cause: rules[0] of ClusterRole own has "pod", but the request was for "pods".'], ADD_LIST),
    ([role("own", rule("apps", "pods", "list")), to_account("b", role("own"))],
     ['Cause: rules[0] of ClusterRole own has pods in the API group "apps", but the request was in "".'], ADD_LIST),
    ([to_account("b", role("cluster-admin"), namespace="default")],
     ["Cause: ClusterRole cluster-admin has list on pods, but ClusterRoleBinding b gives it to ServiceAccount "
      "default/web, not to ServiceAccount shop/web.",
      "That role is an administrator's, so grant only what is needed instead."], ADD_LIST),
    ([READER, to_account("blog/b", READER, namespace="blog")], [], ADD_LIST),
    ([READER, to_account("b", READER, name="default"), WEB_POD],
     [GIVEN_TO_DEFAULT, 'Set subjects[0].name to "web" in that binding.'], None),
    ([READER, to_account("b", READER, name="default")],
     [GIVEN_TO_DEFAULT, "If that binding was meant for the caller, correct its subject and add nothing."], ADD_LIST),
], ids=["name", "kind", "unbound", "scope", "spelling", "group", "administrator", "another tenant", "default unused",
        "default perhaps used"])
def test_the_cause_comes_before_any_rule(tmp_path, state, causes, rules):
    (tmp_path / "state.yaml").write_text(yaml.dump_all(state))
    log = refusal("list", "pods", user=WEB, namespace="shop")
    output = portcullis("explain", "--state", tmp_path / "state.yaml", stdin=log).stdout
    assert [line[2:] for line in output.splitlines() if line.startswith("# ")][1:-1] == causes
    assert yaml.safe_load(output) == rules


def test_nobody_is_advised_to_become_an_administrator():
    log = ('clusterrolebindings.rbac.authorization.k8s.io "b" is forbidden: user "ann" (groups=["a"]) is attempting to '
           'grant RBAC permissions not currently held:\n{APIGroups:["*"], Resources:["*"], Verbs:["*"]}\n'
           '{NonResourceURLs:["*"], Verbs:["*"]}')
    output = portcullis("explain", stdin=log).stdout
    assert yaml.safe_load(output) is None and "whoever holds that is an administrator" in output


def test_names_are_not_optional_where_they_hold_back_an_administrator():
    for verb, resource, optional in ("impersonate", "users", False), ("get", "nodes", True):
        output = portcullis("explain", stdin=refusal(verb, resource, namespace="", name="ann")).stdout
        assert yaml.safe_load(output)[0]["resourceNames"] == ["ann"]
        assert ("Leave resourceNames out" in output) == optional


def test_a_refusal_that_is_not_understood_is_never_none_found():
    for line in ('pods "p" is forbidden: exceeded quota', "HTTP 403 Forbidden"):
        output = portcullis("explain", stdin=f"starting\n{line}\n").stdout
        assert output.startswith("# 1 line spoke of a refusal that was not understood") and line in output
    assert portcullis("explain", stdin="fine\n").stdout.startswith('# No "forbidden"')


def test_names_that_keep_changing_are_left_out():
    log = "".join(refusal("get", "pods", name=f"web-{number}") for number in range(20))
    assert yaml.safe_load(portcullis("explain", stdin=log).stdout) == [rule("", "pods", "get")]


@pytest.mark.parametrize("indent", [None, 2])
def test_audit_logs(tmp_path, indent):
    def event(verb, resource, decision, code, message=""):
        return {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "stage": "ResponseComplete", "verb": verb,
                "requestURI": "/", "user": {"username": "bob"}, "objectRef": {"resource": resource, "namespace": "a"},
                "responseStatus": {"code": code, "message": message},
                "annotations": {"authorization.k8s.io/decision": decision}}

    escalation = ('roles.rbac.authorization.k8s.io "r" is forbidden: user "bob" (groups=[]) is attempting to grant '
                  'RBAC permissions not currently held:\n{APIGroups:[""], Resources:["services"], Verbs:["list"]}')
    events = [event("list", "pods", "forbid", 403, refusal("list", "pods")), event("list", "secrets", "allow", 200),
              event("list", "configmaps", "forbid", 403), event("create", "roles", "allow", 403, escalation)]
    text = "".join(json.dumps(each, indent=indent) + "\n" for each in events)
    (tmp_path / "audit.log.gz").write_bytes(gzip.compress(text.encode()))
    output = portcullis("explain", tmp_path / "audit.log.gz").stdout
    [added] = yaml.safe_load(output)
    assert output.startswith("# bob in namespace a: 3 errors\n")
    assert (sorted(added["resources"]), added["verbs"]) == (["configmaps", "pods", "services"], ["list"])


@pytest.mark.release_only
@pytest.mark.parametrize("separator", ["\n", " "], ids=["lines", "one line"])
def test_memory_is_bounded_however_many_errors_differ(tmp_path, separator):
    with open(tmp_path / "log", "w") as log:
        for number in range(150_000):
            log.write(refusal("list", f"r{number}s", "example.com", user=f"u{number // 20}").strip() + separator)
    done = run("/usr/bin/time", "--format=%M", BINARY, "explain", tmp_path / "log")
    assert "more errors came after the limit on distinct errors" in done.stdout
    assert int(done.stderr.split()[-1]) < 48_000


def test_what_explain_prints_makes_the_failed_calls_succeed(cluster):
    calls = [("get", "nodes"), ("get", "deployments", "-n", "default"), ("get", "--raw", "/metrics"),
             ("get", "namespace", "kube-system"), ("get", "--raw", "/api/v1/namespaces/default/status"),
             ("create", "role", "granted", "--verb=get,list", "--resource=secrets", "-n", "default")]
    for attempt in range(3):
        results = [cluster.kubectl("--as=carol", *call, check=False) for call in calls]
        errors = "".join(done.stderr for done in results if done.returncode != 0)
        if not errors:
            break
        log = json.dumps({"level": "error", "err": errors}) if attempt else errors
        for number, part in enumerate(portcullis("explain", "-n", "default", stdin=log).stdout.split("---\n")):
            name = "".join(re.findall(r"in namespace ([\w-]+):", part)) + f"/fix-{attempt}-{number}"
            fix = role(name, *yaml.safe_load(part))
            cluster.create(fix, binding(name, fix, user="carol"))
        cluster.create(binding(f"marker-{attempt}", role("cluster-admin"), user=f"marker-{attempt}"))
        cluster.await_access(f"marker-{attempt}", "get", "roles")
    # Two rounds, because the API server reports the escalation only once the user may create roles.
    assert (attempt, errors) == (2, "")


def test_a_live_clusters_missing_role_is_the_cause(cluster):
    cluster.create(role("lister", rule("", "services", "list")), to_account("lister", role("shop-lister")))
    cluster.create(binding("marker", role("cluster-admin"), user="marker"))
    cluster.await_access("marker", "get", "roles")
    log = cluster.kubectl(f"--as={WEB}", "get", "services", "-A", check=False).stderr
    assert portcullis("explain", "--kubeconfig", cluster.kubeconfig, stdin=log).stdout.splitlines()[1:] == [
        "# Cause: the API server says that a binding of this user refers to ClusterRole shop-lister, which does not "
        "exist.",
        "# Cause: ClusterRoleBinding lister grants nothing: ClusterRole shop-lister does not exist, but ClusterRole "
        "lister does, and nothing binds it. That role has list on services.",
        '# Set roleRef.name to "lister", in a new binding, since a roleRef cannot change.',
        "# No new rule is needed."]


def test_check_refuses_as_invalid_what_the_api_server_does(cluster):
    def with_subject(reference="b", **subject):
        return {**binding(reference, READER), "subjects": [subject]}

    def with_role(reference="b", **ref):
        return {**binding(reference, READER, user="ann"), "roleRef": {"kind": "ClusterRole", "name": "r", **ref}}

    url = {"nonResourceURLs": ["/a"], "verbs": ["get"]}
    objects = [
        with_subject(kind="ServiceAccount", name="web"), with_subject("default/b", kind="ServiceAccount", name="web"),
        with_subject(kind="ServiceAccount", name="web", namespace="a", apiGroup=RBAC),
        with_subject(kind="ServiceAccount", name="a:Web", namespace="a"), with_subject(kind="User", name=""),
        with_subject(kind="user", name="ann"), with_subject(kind="Group", name="a", apiGroup="v1"),
        with_subject(kind="User", name="ann"), with_role(), with_role(kind="Role"), with_role(name=""),
        with_role(name="a/b"), with_role(apiGroup=RBAC + "/v1"), with_role("default/b", kind="role"),
        role("r", {"resources": ["pods"], "verbs": ["get"]}), role("r", {"apiGroups": [""], "verbs": ["get"]}),
        role("r", rule("", "pods", "")), role("default/r", url), role("r", url), role("a%b"),
        role("r", {**url, "apiGroups": [""]}), {**role("r"), "aggregationRule": {}}]
    for each in objects:
        status, answer, _ = cluster.post(each, "?dryRun=All")
        causes = answer["details"]["causes"] if status == 422 else []
        report = json.loads(portcullis("check", "-", "--format=json", stdin=json.dumps(each)).stdout)
        findings = [found for found in report["findings"] if found["policy"] == "broken-bindings"]
        assert [found["field"] for found in findings] == [cause["field"] for cause in causes], (each, answer)
        for found, cause in zip(findings, causes):
            assert found["action"] == "deny"
            assert all(words in cause["message"] for words in found["message"].split(": ")), cause


def test_real_bindings_draw_no_finding():
    for path in (data("corpus"), data("openshift"), *data("corpus").glob("*.yaml")):
        report = json.loads(portcullis("check", path, "--format=json").stdout)
        assert [found for found in report["findings"] if found["policy"] == "broken-bindings"] == [], path
