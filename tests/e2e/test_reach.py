"""The steps, carried out on a real API server, and rbac-reach in front of one."""

import base64
import http.client
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness.control_plane import collection, location
from harness.corpus import install, rbac_in
from harness.objects import RBAC, binding, namespace, role, rule
from harness.processes import ROOT, Process, portcullis, program, wait_until
from harness.webhook import Webhook

TARGET = "system:serviceaccount:target:deployer"
ADMIN, EDIT = role("cluster-admin"), role("edit")


def account(home, name):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": home, "name": name}}


def named(base, name):
    return {**base, "resourceNames": [name]}


@pytest.fixture(scope="module")
def stage(cluster):
    """An account, a user and a group that are cluster-admin, and the controller that fills in token Secrets."""
    cluster.create(namespace("target"), namespace("outside"), account("target", "deployer"),
                   binding("deployer", ADMIN, user=TARGET), binding("root", ADMIN, user="root"),
                   binding("roots", ADMIN, group="roots"), role("target/runner", rule("", "pods", "create")),
                   namespace("bare"), account("bare", "deployer"),
                   binding("bare-deployer", ADMIN, user="system:serviceaccount:bare:deployer"))
    with Process([program("kube-controller-manager"), f"--kubeconfig={cluster.kubeconfig}", "--secure-port=0",
                  "--leader-elect=false", f"--service-account-private-key-file={cluster.tls / 'tls.key'}",
                  "--controllers=serviceaccount-token,clusterrole-aggregation"], cluster.folder / "tokens.log"):
        wait_until(lambda: cluster.get(EDIT)["rules"], 90)
        yield cluster


class Caller:
    """Someone with a token of their own."""

    def __init__(self, cluster, token, name="", **headers):
        self.cluster, self.token, self.name = cluster, token, name
        self.headers = {key.replace("_", "-"): value for key, value in headers.items()}

    def call(self, method, path, body=None, content_type="application/json"):
        connection = http.client.HTTPSConnection("127.0.0.1", self.cluster.port, context=self.cluster.context)
        try:
            connection.request(method, path, body and json.dumps(body),
                               {"Authorization": f"Bearer {self.token}", "Content-Type": content_type, **self.headers})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())
        finally:
            connection.close()

    def must(self, *request):
        """The authorizer's cache trails a write, so a refusal is tried again."""
        replies = []
        wait_until(lambda: replies.append(self.call(*request)) or replies[-1][0] < 300, explain=lambda: replies[-1])
        return replies[-1][1]

    def create(self, item):
        return self.must("POST", collection(item), item)

    def is_admin(self):
        question = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "metadata": {},
                    "spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}}}
        return self.create(question)["status"]["allowed"]


def token_of(caller, home, name):
    request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
    return caller.must("POST", location(account(home, name)) + "/token", request)["status"]["token"]


def request_token(me, home="target"):
    return Caller(me.cluster, token_of(me, home, "deployer"))


def pod(name):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "target", "name": name},
            "spec": {"serviceAccountName": "deployer", "containers": [{"name": "c", "image": "none.invalid/c"}]}}


def has_token_mounted(stored):
    """Running it takes a kubelet, so this is as far as the step can be carried."""
    assert stored["spec"]["serviceAccountName"] == "deployer"
    assert "serviceAccountToken" in stored["spec"]["volumes"][0]["projected"]["sources"][0]


def run_pod(me):
    has_token_mounted(me.create(pod(me.name)))


def apply_pod(me):
    assert me.call("POST", collection(pod("only")), pod("only"))[0] == 403
    has_token_mounted(me.must("PATCH", location(pod("only")) + "?fieldManager=me", pod("only"),
                              "application/apply-patch+yaml"))


def create_token_secret(me):
    secret = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token", "metadata": {
        "namespace": "target", "name": "token", "annotations": {"kubernetes.io/service-account.name": "deployer"}}}
    me.create(secret)
    token = wait_until(lambda: me.must("GET", collection(secret))["items"][0].get("data", {}).get("token"))
    return Caller(me.cluster, base64.b64decode(token).decode())


def impersonate(**headers):
    return lambda me: Caller(me.cluster, me.token, **headers)


def bind(scope, to, then):
    def step(me):
        me.create(binding(f"{scope}{me.name}-made", to, user=f"system:serviceaccount:outside:{me.name}"))
        return then(me)
    return step


def escalate(scope, then):
    def step(me):
        me.must("PUT", location(role(scope + me.name)), role(scope + me.name, rule("*", "*", "*")))
        return then(me)
    return step


def write_role(me):
    """In a namespace of its own, where no other case has left a Role that would do instead."""
    made = role("bare/made", rule("*", "*", "*"))
    me.create(made)
    return bind("bare/", made, lambda me: request_token(me, "bare"))(me)


def itself(me):
    return me


MAKE_BINDINGS = rule(RBAC, "rolebindings", "create")
# The step as who-can names it, the scope of the grant, its rules, and how to carry the step out.
STEPS = {
    "pod": ("run-workload", "target/", [rule("", "pods", "create")], run_pod),
    "nameless-pod": ("run-workload", "target/", [named(rule("", "pods", "create"), "")], run_pod),
    "applied-pod": ("run-workload", "target/", [named(rule("", "pods", "create patch"), "only")], apply_pod),
    "token": ("request-token", "target/", [named(rule("", "serviceaccounts/token", "create"), "deployer")],
              request_token),
    "secret": ("create-token-secret", "target/", [rule("", "secrets", "create list")], create_token_secret),
    "account": ("impersonate-account", "target/", [named(rule("", "serviceaccounts", "impersonate"), "deployer")],
                impersonate(Impersonate_User=TARGET)),
    "user": ("impersonate-user", "", [named(rule("", "users", "impersonate"), "root")],
             impersonate(Impersonate_User="root")),
    "group": ("impersonate-group", "", [named(rule("", "users", "impersonate"), "nobody"),
                                        named(rule("", "groups", "impersonate"), "roots")],
              impersonate(Impersonate_User="nobody", Impersonate_Group="roots")),
    "bind-everywhere": ("bind-cluster-wide", "", [rule(RBAC, "clusterroles", "bind"),
                                                  rule(RBAC, "clusterrolebindings", "create")],
                        bind("", ADMIN, itself)),
    "bind-edit": ("bind-cluster-role", "target/", [named(rule(RBAC, "clusterroles", "bind"), "edit"), MAKE_BINDINGS],
                  bind("target/", EDIT, request_token)),
    "bind-role": ("bind-role", "target/", [named(rule(RBAC, "roles", "bind"), "runner"), MAKE_BINDINGS],
                  bind("target/", role("target/runner"), run_pod)),
    "escalate-everywhere": ("escalate-cluster-role", "", [rule(RBAC, "clusterroles", "escalate update")],
                            escalate("", itself)),
    "escalate": ("escalate-role", "target/", [rule(RBAC, "roles", "escalate update")],
                 escalate("target/", request_token)),
    "write-role": ("write-role", "bare/", [rule(RBAC, "roles", "create escalate bind"), MAKE_BINDINGS], write_role),
}


@pytest.mark.parametrize("name", STEPS)
def test_each_certain_step_is_true(stage, name):
    step, scope, rules, carry_out = STEPS[name]
    stage.create(account("outside", name))
    me = Caller(stage, token_of(Caller(stage, stage.token), "outside", name), name)
    given = role(scope + name, *rules)
    stage.create(given, binding(scope + name, given, user=f"system:serviceaccount:outside:{name}"))

    answer = json.loads(portcullis("who-can", "--admin", "--format=json", "--kubeconfig", stage.kubeconfig).stdout)
    [mine] = [each for each in answer["subjects"] if (each["namespace"], each["name"]) == ("outside", name)]
    assert mine["certain"] and mine["path"][0]["step"] == step
    assert not me.is_admin()
    if became := carry_out(me):
        wait_until(became.is_admin)


def test_a_request_that_names_no_object_matches_the_empty_name(stage):
    given = role("outside/lister", named(rule("", "configmaps", "list"), ""))
    stage.create(given, binding("outside/lister", given, user="lister"))
    lister = Caller(stage, stage.token, Impersonate_User="lister")
    assert lister.must("GET", "/api/v1/namespaces/outside/configmaps")["kind"] == "ConfigMapList"
    answer = portcullis("who-can", "list", "configmaps", "-n", "outside", "--direct", "--kubeconfig", stage.kubeconfig)
    assert "User lister\n  RoleBinding outside/lister gives Role outside/lister\n" in answer.stdout


@pytest.fixture(scope="module")
def guarded(stage, tmp_path_factory):
    """With the recipe in the manual, which must be the page's first YAML block."""
    recipe = (ROOT / "docs/policies/rbac-reach.md").read_text().split("```yaml\n")[1].split("```")[0]
    with Webhook(tmp_path_factory.mktemp("reach"), "--kubeconfig", stage.kubeconfig,
                 config=yaml.safe_load(recipe)) as webhook:
        registrations = stage.register(webhook)
        yield stage
        for each in registrations:
            stage.delete(each)


def halves(cluster, name):
    """The recipe lists the accounts of flux-system, so each of these is sound alone."""
    cluster.post(namespace("flux-system"))
    return [binding(f"flux-system/{name}", EDIT, user=name),
            binding(name, ADMIN, user=f"system:serviceaccount:flux-system:{name}")]


def remove(cluster, pair):
    for each in pair:
        cluster.delete(each)


@pytest.mark.parametrize("order", [1, -1], ids=["tenant first", "account first"])
def test_the_write_that_completes_a_route_is_refused(guarded, order):
    pair = halves(guarded, f"tenant{order}")
    first, second = pair[::order]
    guarded.create(first)
    status, body, _ = guarded.post(second)
    remove(guarded, pair)
    assert status == 403 and "[rbac-reach]" in body["message"], body
    assert f"1. User tenant{order} can run a pod as ServiceAccount flux-system/tenant{order}" in body["message"]


@pytest.mark.concurrent
def test_of_two_parallel_writes_one_is_refused(guarded):
    def write(item):
        """As kubectl does, which tries again when it is told to."""
        return wait_until(lambda: (status := guarded.post(item)[0]) not in (429, 503) and status)

    with ThreadPoolExecutor(2) as pool:
        for attempt in range(10):
            pair = halves(guarded, f"parallel{attempt}")
            statuses = sorted(pool.map(write, pair))
            remove(guarded, pair)
            assert statuses == [201, 403]


ORDERS = {
    "as written": list,
    "reversed": lambda objects: objects[::-1],
    "bindings first": lambda objects: sorted(objects, key=lambda each: "roleRef" not in each),
    "bindings last": lambda objects: sorted(objects, key=lambda each: "roleRef" in each),
    "namespaced first": lambda objects: sorted(objects, key=lambda each: each["kind"].startswith("Cluster")),
    "namespaced last": lambda objects: sorted(objects, key=lambda each: not each["kind"].startswith("Cluster")),
}


@pytest.mark.release_only
@pytest.mark.parametrize("order", os.environ.get("INSTALL_ORDERS", "1,namespaced first").split(","))
def test_real_rbac_installs_in_any_order_with_few_warnings(fresh_cluster, examples, tmp_path, order):
    """An order is one of ORDERS, or the seed of a shuffle."""
    objects = rbac_in("corpus", "openshift", "hypershift/chain")
    objects = ORDERS[order](objects) if order in ORDERS else random.Random(int(order)).sample(objects, len(objects))
    policies = json.loads(examples.page("/policies")[1])["policies"]
    others = {each["name"]: {"mode": "off"} for each in policies if each["name"] != "rbac-reach"}
    with Webhook(tmp_path, "--kubeconfig", fresh_cluster.kubeconfig, config={"policies": others}) as webhook:
        fresh_cluster.register(webhook)
        answers = install(fresh_cluster, objects)
    assert len(answers) > 400 and [text for _, status, text in answers if status >= 300] == []
    found = [text for _, _, text in answers if "[rbac-reach]" in text]
    print(*found, sep="\n")
    assert 0 < len(found) <= 10


@pytest.mark.release_only
@pytest.mark.parametrize("settings, expected", [
    ({}, ("warn", "too many bindings are involved to follow every route from this write")),
    ({"administrators": {"users": [TARGET]}},
     ("deny", "too many bindings are involved to tell whether this lets someone become cluster-admin"))])
def test_a_search_that_runs_out_says_so(tmp_path, settings, expected):
    """Each account has to be tried with all the bindings of a namespace that does lead to cluster-admin."""
    reader = role("reader", rule("", "secrets", "list"))
    accounts = binding("target/accounts", reader, user="nobody")
    accounts["subjects"] = [{"kind": "ServiceAccount", "namespace": "ci", "name": f"a{i}"} for i in range(5000)]
    state = [binding("deployer", ADMIN, user=TARGET), reader, accounts,
             *(binding(f"target/b{i}", role("view"), group="system:authenticated") for i in range(1000))]
    (tmp_path / "state.json").write_text(json.dumps({"kind": "List", "items": state}))
    (tmp_path / "config.json").write_text(json.dumps({"policies": {"rbac-reach": settings}}))
    done = portcullis("check", "-", "--state", tmp_path / "state.json", "--config", tmp_path / "config.json",
                      "--policy=rbac-reach", "--format=json", stdin=json.dumps(binding("ci/devs", EDIT, user="ann")))
    assert [(each["action"], each["message"]) for each in json.loads(done.stdout)["findings"]] == [expected]
