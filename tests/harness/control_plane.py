"""etcd, kube-apiserver and, on request, kube-controller-manager."""

import base64
import http.client
import json
import re
import secrets
import ssl
import threading
import urllib.parse
from pathlib import Path

import yaml

from .objects import RBAC, role
from .processes import ROOT, Process, certificate, free_port, program, run, wait_until


def collection(item):
    group_version = item["apiVersion"]
    namespace = item["metadata"].get("namespace")
    prefix = f"/apis/{group_version}" if "/" in group_version else f"/api/{group_version}"
    plural = re.sub("ys$", "ies", item["kind"].lower() + "s")
    return f"{prefix}{'/namespaces/' + namespace if namespace else ''}/{plural}"


def location(item):
    return f"{collection(item)}/{urllib.parse.quote(item['metadata']['name'])}"


class ControlPlane:
    def __init__(self, folder, *flags):
        self.binaries = {name: program(name) for name in ("etcd", "kube-apiserver", "kubectl")}
        self.folder, self.flags = Path(folder), flags
        self.tls = certificate(self.folder / "tls")
        self.context = ssl.create_default_context(cafile=self.tls / "ca.crt")
        self.port, self.token = free_port(), secrets.token_hex(16)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig("admin", {"token": self.token})
        self.etcd_port = free_port()
        self.local = threading.local()
        self.processes = {}

    def __enter__(self):
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        self._start("etcd", "--data-dir", self.folder / "etcd", "--listen-client-urls", client,
                    "--advertise-client-urls", client, "--listen-peer-urls", peer,
                    "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}")
        try:
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for process in self.processes.values():
            process.kill()

    def _start(self, name, *flags):
        self.processes[name] = Process([program(name), *flags], self.folder / f"{name}.log")
        return self.processes[name]

    def start_api_server(self):
        key = self.tls / "tls.key"
        self._start("kube-apiserver", f"--etcd-servers=http://127.0.0.1:{self.etcd_port}", "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1", f"--secure-port={self.port}", "--endpoint-reconciler-type=none",
                    f"--tls-cert-file={self.tls / 'tls.crt'}", f"--tls-private-key-file={key}",
                    f"--client-ca-file={self.tls / 'ca.crt'}", f"--token-auth-file={self.folder / 'tokens.csv'}",
                    "--authorization-mode=RBAC", "--service-account-issuer=https://localhost",
                    f"--service-account-key-file={self.tls / 'tls.crt'}", f"--service-account-signing-key-file={key}",
                    "--service-cluster-ip-range=10.0.0.0/24", *self.flags,
                    ).await_ready(lambda: self.request("GET", "/readyz")[0] == 200)

    def stop_api_server(self):
        self.processes["kube-apiserver"].kill()

    def start_controllers(self):
        self._start("kube-controller-manager", f"--kubeconfig={self.kubeconfig}", "--secure-port=0",
                    "--leader-elect=false", "--use-service-account-credentials",
                    f"--service-account-private-key-file={self.tls / 'tls.key'}",
                    "--controllers=clusterrole-aggregation,namespace,garbagecollector",
                    ).await_ready(lambda: self.get(role("admin"))["rules"])

    def write_kubeconfig(self, name, user, port=None):
        cluster = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority": "tls/ca.crt"}
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(yaml.dump({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}]}))
        path.chmod(0o600)
        return path

    def service_account_kubeconfig(self, namespace, name):
        token = self.kubectl("create", "token", name, "-n", namespace).stdout.strip()
        return self.write_kubeconfig(name, {"token": token})

    def request(self, method, path, body=None, user=None, groups=(), content_type="application/json"):
        """The status, the body and the warnings."""
        payload = json.dumps(body).encode() if body else b""
        if getattr(self.local, "server", None) is not self.processes["kube-apiserver"]:
            self.local.server = self.processes["kube-apiserver"]
            self.local.connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.context,
                                                                timeout=60)
        connection = self.local.connection
        try:
            connection.putrequest(method, path)
            for name, value in [("Authorization", f"Bearer {self.token}"), ("Content-Type", content_type),
                                ("Content-Length", len(payload)), *([("Impersonate-User", user)] if user else []),
                                *(("Impersonate-Group", group) for group in groups)]:
                connection.putheader(name, value)
            connection.endheaders(payload)
            reply = connection.getresponse()
            text = reply.read().decode()
        except BaseException:
            connection.close()
            raise
        return reply.status, json.loads(text) if text.startswith("{") else text, reply.getheader("Warning", "")

    def post(self, item, query="", **who):
        return self.request("POST", collection(item) + query, item, **who)

    def create(self, *items, **who):
        for item in items:
            status, body, _ = self.post(item, **who)
            assert status == 201, body
            if item["kind"] == "CustomResourceDefinition":
                spec = item["spec"]
                served = f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}"
                wait_until(lambda: self.request("GET", served)[0] == 200)

    def get(self, item):
        status, body, _ = self.request("GET", location(item))
        return body if status == 200 else None

    def patch(self, item, change, **who):
        return self.request("PATCH", location(item), change, content_type="application/merge-patch+json", **who)

    def delete(self, item):
        return self.request("DELETE", location(item))

    def kubectl(self, *arguments, objects=(), check=True):
        return run(self.binaries["kubectl"], "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache",
                   *arguments, stdin="\n".join(map(json.dumps, objects)), check=check)

    def apply(self, *objects, flags=()):
        return self.kubectl("apply", "-f", "-", *flags, objects=objects, check=False)

    def await_access(self, user, verb, resource, namespace="", group=RBAC):
        """The API server's own authorizer has a cache, which trails a write."""
        attributes = {"verb": verb, "group": group, "resource": resource, "namespace": namespace}
        question = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {},
                    "spec": {"user": user, "resourceAttributes": attributes}}
        wait_until(lambda: self.post(question)[1]["status"]["allowed"])

    def register(self, webhook):
        """Installs manifests/local-webhooks.yaml, and returns once the API server calls it."""
        text = (ROOT / "manifests/local-webhooks.yaml").read_text().replace(":8443", f":{webhook.port}")
        text = text.replace("CA_BUNDLE", base64.b64encode((webhook.tls / "ca.crt").read_bytes()).decode())
        registrations = [each for each in yaml.safe_load_all(text) if each]
        self.create(*registrations)
        self.await_calls(webhook)
        return registrations

    def await_calls(self, webhook):
        before = webhook.metric("reviews_total")
        wait_until(lambda: self.post(role("probe"), "?dryRun=All") and webhook.metric("reviews_total") > before,
                   explain=lambda: self.post(role("probe"), "?dryRun=All"))
