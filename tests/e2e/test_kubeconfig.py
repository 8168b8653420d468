"""Portcullis reads a kubeconfig as kubectl does, so most tests here run both and compare."""

import base64
import json
import os
import pty
import re
import shutil
import socket
import socketserver
import subprocess
import threading
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from harness.control_plane import ControlPlane
from harness.objects import binding, review, role, rule
from harness.processes import BINARY, Unavailable, free_port, portcullis, run, wait_until
from harness.relay import Relay
from harness.webhook import Webhook, message

pytestmark = pytest.mark.concurrent

PODS = rule("", "pods", "get")
EXEC_VERSION = "client.authentication.k8s.io/v1"
ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
# Not a name that bypasses proxies, yet nothing could take it to be anywhere but on loopback.
BEHIND_PROXY = "api.localhost"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its audit log shows who the API server took each caller to be."""
    folder = tmp_path_factory.mktemp("cluster")
    listing = {"level": "Metadata", "verbs": ["list"], "omitStages": ["ResponseComplete"],
               "resources": [{"group": "rbac.authorization.k8s.io", "resources": ["clusterroles"]}]}
    (folder / "policy.yaml").write_text(
        yaml.dump({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [listing]}))
    with ControlPlane(folder, f"--audit-policy-file={folder / 'policy.yaml'}",
                      f"--audit-log-path={folder / 'audit.log'}") as shared:
        (folder / "token").write_text(shared.token + "\n")
        shared.create(binding("certificate", role("cluster-admin"), user="localhost"))
        shared.await_access("localhost", "list", "clusterroles")
        yield shared


def kubeconfig(cluster, user=None, context=None, **fields):
    """`fields` change the cluster's entry, with _ for -."""
    path = cluster.write_kubeconfig("form", user or {"token": cluster.token})
    config = yaml.safe_load(path.read_text())
    config["clusters"][0]["cluster"].update({key.replace("_", "-"): value for key, value in fields.items()})
    config["contexts"][0]["context"].update(context or {})
    path.write_text(yaml.dump(config))
    return path


def plugin(script, **more):
    return {"exec": {"apiVersion": EXEC_VERSION, "interactiveMode": "IfAvailable", "command": "sh",
                     "args": ["-c", script], **more}}


def credential(**status):
    return json.dumps({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})


def giving(**status):
    return f"printf %s '{credential(**status)}'"


def tools(cluster):
    """Two commands that each list ClusterRoles."""
    return [cluster.binaries["kubectl"], "get", "--raw", ROLES], [BINARY, "audit"]


def both(cluster, *flags, **variables):
    return [run(*command, *flags, env={**os.environ, **variables}, check=False) for command in tools(cluster)]


def assert_both_work(cluster, *flags, **variables):
    assert [(done.returncode, done.stderr) for done in both(cluster, *flags, **variables)] == [(0, "")] * 2


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


CERTIFICATE_FILES = {"client-certificate": "tls/tls.crt", "client-key": "tls/tls.key"}
USERS = {
    "token file": lambda c: {"tokenFile": "token"},
    "token file before token": lambda c: {"tokenFile": "token", "token": "stale"},
    "token for a missing file": lambda c: {"tokenFile": "missing", "token": c.token},
    "certificate files": lambda c: CERTIFICATE_FILES,
    "certificate data": lambda c: {"client-certificate-data": encoded(c.tls / "tls.crt"),
                                   "client-key-data": encoded(c.tls / "tls.key")},
    "exec token": lambda c: plugin('echo "$ANSWER"', env=[{"name": "ANSWER", "value": credential(token=c.token)}]),
    "exec certificate": lambda c: plugin(giving(clientCertificateData=(c.tls / "tls.crt").read_text(),
                                                clientKeyData=(c.tls / "tls.key").read_text())),
    "token before exec": lambda c: {"token": c.token, **plugin("exit 1")},
    "certificate before exec": lambda c: {**CERTIFICATE_FILES, **plugin("exit 1")},
    "certificate and password": lambda c: {**CERTIFICATE_FILES, "username": "a", "password": "b"},
    "impersonation": lambda c: {"token": c.token, "as": "ann", "as-uid": "1234", "as-groups": ["system:masters", "b"],
                                "as-user-extra": {"example.com/reason": ["an audit", "two"]}},
    "empty impersonation": lambda c: {"token": c.token, "as": ""},
}


@pytest.mark.parametrize("form", USERS)
def test_the_api_server_sees_the_same_user(cluster, form):
    assert_both_work(cluster, "--kubeconfig", kubeconfig(cluster, USERS[form](cluster)))
    events = map(json.loads, (cluster.folder / "audit.log").read_text().splitlines())
    latest = {event["userAgent"].partition("/")[0].partition(".")[0]: event for event in events}
    theirs, ours = ([latest[tool].get(key) for key in ("user", "impersonatedUser")]
                    for tool in ("kubectl", "portcullis"))
    assert ours == theirs


@pytest.mark.parametrize("user, fields, cause", [
    ({"token": "wrong"}, {}, "HTTP 401"),
    (plugin("", command="nowhere", installHint="Install it from the wiki."), {},
     "the exec plugin nowhere could not be started: No such file or directory. Install it from the wiki."),
    (plugin("exit 7"), {}, "the exec plugin sh failed with exit code 7"),
    (plugin("", interactiveMode="Always"), {}, "interactiveMode is Always, and it cannot have a terminal here"),
    ({"tokenFile": "token", "as": "nobody"}, {}, 'User "nobody" cannot list'),
    ({"tokenFile": "token", "as-groups": ["a"]}, {}, "as-uid, as-groups and as-user-extra need a user in as"),
    ({"client-certificate": "tls/tls.crt"}, {}, "there is a client-certificate but no client-key"),
    (None, {"insecure_skip_tls_verify": True}, "has both a certificate-authority and insecure-skip-tls-verify"),
    (None, {"certificate_authority": None}, "SSL certificate problem"),
])
def test_what_kubectl_refuses_is_refused(cluster, user, fields, cause):
    theirs, ours = both(cluster, "--kubeconfig", kubeconfig(cluster, user, **fields))
    assert (theirs.returncode, ours.returncode) == (1, 2) and cause in ours.stderr


def test_the_forms_of_a_server(cluster):
    for fields in ({"server": f"https://127.0.0.1:{cluster.port}/", "tls_server_name": "localhost"},
                   {"certificate_authority": None, "certificate_authority_data": encoded(cluster.tls / "ca.crt")},
                   {"certificate_authority": None, "insecure_skip_tls_verify": True}):
        assert_both_work(cluster, "--kubeconfig", kubeconfig(cluster, **fields))


def test_where_the_kubeconfig_is_found(cluster, tmp_path):
    (tmp_path / "second").write_text(yaml.dump({
        "current-context": "ignored",
        "contexts": [{"name": "other", "context": {"cluster": "test", "user": "admin"}}],
        "users": [{"name": "admin", "user": {"token": "overruled"}}]}))
    several = f"{tmp_path / 'missing'}::{cluster.kubeconfig}:{tmp_path / 'second'}"
    assert_both_work(cluster, KUBECONFIG=several)
    assert_both_work(cluster, "--context=other", KUBECONFIG=several)

    home = tmp_path / "home"
    nothing = portcullis("audit", env={"HOME": home})
    assert nothing.returncode == 2 and "there is no cluster to read" in nothing.stderr
    (home / ".kube").mkdir(parents=True)
    shutil.copy(kubeconfig(cluster, certificate_authority=str(cluster.tls / "ca.crt")), home / ".kube/config")
    assert_both_work(cluster, HOME=home)
    assert_both_work(cluster, HOME=home, KUBECONFIG="")
    assert portcullis("audit", env={"HOME": home, "KUBECONFIG": tmp_path / "missing"}).stderr == nothing.stderr

    # A command that can do without a cluster reads one only when it is asked to.
    for flags, status in (((), 0), (("--context=test",), 1)):
        done = portcullis("check", "-", "--as=ann", *flags, stdin=json.dumps(role("r", PODS)), env={"HOME": home})
        assert done.returncode == status


def test_the_contexts_namespace_is_the_default(cluster):
    homeless = {**role("x/r", PODS), "metadata": {"name": "r"}}
    live = ("--kubeconfig", kubeconfig(cluster, context={"namespace": "team"}))
    placed = run(cluster.binaries["kubectl"], *live, "create", "-f-", "--dry-run=client", "--validate=false", "-ojson",
                 stdin=json.dumps(homeless))
    assert json.loads(placed.stdout)["metadata"]["namespace"] == "team"
    for flags, expected in (((), "team/r"), (("-n", "other"), "other/r")):
        assert expected in portcullis("check", "-", "--as=ann", *live, *flags, stdin=json.dumps(homeless)).stdout


def test_a_plugin_is_told_the_same(cluster, tmp_path):
    told = tmp_path / "told"
    user = plugin(f'printf %s "$KUBERNETES_EXEC_INFO" >{told}; {giving(token=cluster.token)}', provideClusterInfo=True)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": ["a", 1]}}
    with Relay(cluster.port) as proxy:
        for fields in ({"certificate_authority": None, "insecure_skip_tls_verify": True},
                       {"tls_server_name": "localhost", "proxy_url": f"http://127.0.0.1:{proxy.port}",
                        "disable_compression": True, "extensions": [extension]}):
            seen = []
            for command in tools(cluster):
                run(*command, "--kubeconfig", kubeconfig(cluster, user, **fields))
                seen.append(json.loads(told.read_text()))
                told.unlink()
            assert seen[0] == seen[1]


def test_a_plugin_may_ask_on_the_terminal(cluster):
    asking = f"""case $KUBERNETES_EXEC_INFO in *'"interactive":true'*) read -r typed; esac
                 printf '{credential(token="%s")}' "$typed" """
    for command in tools(cluster):
        keyboard, terminal = pty.openpty()
        with open(keyboard, "w") as typing, open(terminal) as stdin:
            print(cluster.token, file=typing, flush=True)
            done = subprocess.run([*command, "--kubeconfig", kubeconfig(cluster, plugin(asking))], stdin=stdin,
                                  capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr


def test_a_long_read_shows_progress_only_on_a_terminal(cluster):
    slow = kubeconfig(cluster, plugin(f"sleep 1; {giving(token=cluster.token)}"))
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal) as stderr:
        subprocess.run([BINARY, "policies", "--kubeconfig", slow], stdout=subprocess.DEVNULL, stderr=stderr, check=True)
        os.write(terminal, b"$")
        text = b""
        while not text.endswith(b"$"):
            text += shown.read(1 << 16)
    assert re.fullmatch(rb"(\rReading \w+s: \d+ objects? so far\x1b\[K)+\r\x1b\[K\$", text)
    assert portcullis("policies", "--kubeconfig", slow).stderr == ""


def test_which_calls_go_through_a_proxy(cluster):
    remote = {"server": f"https://{BEHIND_PROXY}:{cluster.port}", "tls_server_name": "localhost"}
    with Relay(cluster.port) as proxy:
        address, dead = f"127.0.0.1:{proxy.port}", f"http://127.0.0.1:{free_port()}"
        for fields, variables, host in [
            ({}, {"HTTPS_PROXY": address, "ALL_PROXY": address}, None),
            (remote, {"HTTPS_PROXY": address, "https_proxy": dead}, BEHIND_PROXY),
            (remote, {"https_proxy": f"http://{address}", "NO_PROXY": f"{BEHIND_PROXY}:1"}, BEHIND_PROXY),
            ({"proxy_url": f"http://{address}"}, {"HTTPS_PROXY": dead, "NO_PROXY": "*"}, "127.0.0.1"),
        ]:
            for command in tools(cluster):
                proxy.tunnels.clear()
                run(*command, "--kubeconfig", kubeconfig(cluster, **fields), env={**os.environ, **variables})
                assert set(proxy.tunnels) == ({f"{host}:{cluster.port}"} if host else set())


class SocksConnection(socketserver.StreamRequestHandler):
    """Notes the name that it is asked for, and connects to the API server whatever it is."""

    rbufsize = 0

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        assert self.rfile.read(4) == b"\5\1\0\3", "it was given an address rather than a name"
        self.server.names.add(self.rfile.read(self.rfile.read(1)[0] + 2)[:-2].decode())
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as upstream:
            threading.Thread(target=self.copy, args=(upstream, self.request), daemon=True).start()
            self.copy(self.request, upstream)

    @staticmethod
    def copy(source, target):
        try:
            while chunk := source.recv(1 << 16):
                target.sendall(chunk)
        except OSError:
            pass


def test_a_socks_proxy_resolves_the_name(cluster):
    with Relay(cluster.port) as proxy:
        proxy.RequestHandlerClass, proxy.names = SocksConnection, set()
        assert_both_work(cluster, "--kubeconfig", kubeconfig(
            cluster, server=f"https://{BEHIND_PROXY}:{cluster.port}", tls_server_name="localhost",
            proxy_url=f"socks5://127.0.0.1:{proxy.port}"))
        assert proxy.names == {BEHIND_PROXY}


def is_confirmed_denial(webhook):
    answer = webhook.ask(review(role("a/r", PODS), user="nobody"))
    return not answer["allowed"] and "[rbac-escalation]" in message(answer)


def test_a_pod_uses_its_service_account(cluster, tmp_path):
    account = tmp_path / "run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    shutil.copy(cluster.tls / "ca.crt", account)
    (account / "token").write_text(cluster.token)
    as_in_a_pod = ("unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /var/run && exec "$@"',
                   tmp_path / "run")
    if run(*as_in_a_pod, "true", check=False).returncode != 0:
        raise Unavailable("this user may not make a mount namespace")
    # A proxy that is set for registries must not be used for the API server.
    variables = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port),
                 "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}", "HOME": str(tmp_path)}
    with Webhook(tmp_path, launcher=as_in_a_pod, env=variables) as webhook:
        assert is_confirmed_denial(webhook)


def test_a_rotated_token_is_read_again(cluster, tmp_path):
    token = tmp_path / "token"
    token.write_text("expired")
    with Webhook(tmp_path, "--kubeconfig", kubeconfig(cluster, {"tokenFile": str(token)}), ready=False) as webhook:
        wait_until(lambda: webhook.events("watch failed"))
        token.write_text(cluster.token)
        wait_until(lambda: webhook.page("/readyz")[0] == 200)


def test_reviews_are_confirmed_while_the_plugin_fails(cluster, tmp_path):
    runs = tmp_path / "runs"
    expired = datetime.now(timezone(timedelta(hours=2))).isoformat(timespec="seconds")
    only_once = f'echo >>{runs}; [ $(wc -l <{runs}) = 1 ] && {giving(token=cluster.token, expirationTimestamp=expired)}'
    with Webhook(tmp_path, "--kubeconfig", kubeconfig(cluster, plugin(only_once))) as webhook:
        wait_until(lambda: is_confirmed_denial(webhook) and webhook.events("credentials failed"))
        assert all(is_confirmed_denial(webhook) for _ in range(30))
        assert webhook.events("credentials failed")[0]["error"] == "the exec plugin sh failed with exit code 1"
        assert len(runs.read_text()) < 10
