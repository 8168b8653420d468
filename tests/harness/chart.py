"""The chart on a real API server. There is no kubelet, so this plays its part."""

import base64
import json

import yaml

from .objects import namespace, role
from .processes import BINARY, ROOT, Process, free_port, program, run, wait_until
from .webhook import Webhook

CHART = ROOT / "manifests/chart"
NAMESPACE = "portcullis"
REGISTRATION = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
                "metadata": {"name": "portcullis"}}


def template(*values, file=None):
    return run(program("helm"), "template", "portcullis", CHART, "--kube-version=1.34.0", "--values=-",
               *(f"--set={value}" for value in values), stdin=yaml.dump(file or {}), check=False)


def rendered(*values, file=None):
    done = template(*values, file=file)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]


def overridden(arguments, flags):
    names = {flag.partition("=")[0] for flag in flags}
    return [each for each in arguments if each.partition("=")[0] not in names] + list(flags)


class Release:
    """An installed chart. Its containers run with their own arguments and service accounts."""

    def __init__(self, cluster, *values, chart=CHART, port=None):
        self.cluster, self.port, self.volume = cluster, port or free_port(), cluster.folder / "volume"
        restricted = namespace(NAMESPACE)
        restricted["metadata"]["labels"] = {"pod-security.kubernetes.io/warn": "restricted"}
        cluster.create(restricted)
        done = self.helm("install", "portcullis", chart,
                         *(f"--set={value}" for value in (f"webhook.port={self.port}", *values)))
        assert "PodSecurity" not in done.stderr
        self.notes = done.stdout
        # An ExternalName keeps the API server's calls on loopback.
        cluster.patch(self.own("Service"), {"spec": {"type": "ExternalName", "externalName": "localhost"}})
        cluster.await_access(f"system:serviceaccount:{NAMESPACE}:portcullis", "list", "roles")

    def helm(self, *arguments, **options):
        return run(program("helm"), "--kubeconfig", self.cluster.kubeconfig, "--namespace", NAMESPACE, *arguments,
                   env={"HOME": str(self.cluster.folder)}, **options)

    def upgrade(self, *values, **options):
        return self.helm("upgrade", "portcullis", CHART, "--reset-then-reuse-values",
                         *(f"--set={value}" for value in values), **options)

    def own(self, kind, name="portcullis", api_version="v1"):
        return self.cluster.get({"apiVersion": api_version, "kind": kind,
                                 "metadata": {"namespace": NAMESPACE, "name": name}})

    def secret(self):
        stored = self.own("Secret", "portcullis-keeper")["data"]
        return {key: base64.b64decode(value).decode() for key, value in stored.items()}

    def webhooks(self):
        return {hook["name"].partition(".")[0]: hook for hook in self.cluster.get(REGISTRATION)["webhooks"]}

    def is_armed(self):
        return "rules" in self.webhooks()["rbac"]

    def fails_closed(self, item, **who):
        return "failed calling webhook" in str(self.cluster.post(item, "?dryRun=All", **who)[1])

    def arguments(self, deployment):
        return self.own("Deployment", deployment, "apps/v1")["spec"]["template"]["spec"]["containers"][0]["args"]

    def mounted(self, text):
        for folder in ("config", "tls", "token"):
            text = text.replace(f"/etc/portcullis/{folder}/", f"{self.volume}/")
        return text

    def mount(self):
        """Swaps in the keeper's Secret and the ConfigMap as they are now."""
        version = self.volume.with_name(f"volume-{free_port()}")
        version.mkdir()
        for name, content in {**self.secret(), **self.own("ConfigMap")["data"]}.items():
            (version / name).write_text(self.mounted(content))
        (version / "link").symlink_to(version)
        (version / "link").replace(self.volume)

    def kubeconfig(self, service_account="portcullis"):
        return self.cluster.service_account_kubeconfig(NAMESPACE, service_account)

    def keeper(self, *flags, binary=BINARY):
        arguments = overridden([*self.arguments("portcullis-keeper"), "--interval=200ms"], flags)
        keeper = Process([binary, *arguments, "--kubeconfig", self.kubeconfig("portcullis-keeper")],
                         self.cluster.folder / f"keeper-{free_port()}.log")
        keeper.await_ready(lambda: all("caBundle" in hook["clientConfig"] for hook in self.webhooks().values()))
        return keeper

    def server(self, *flags, port=None, binary=BINARY):
        port = port or self.port
        self.mount()
        arguments = [self.mounted(each).replace("$(POD_IP):8443", f"127.0.0.1:{port}")
                     for each in self.arguments("portcullis")[1:] if "listen=" not in each and "--tls-" not in each]
        return Webhook(self.cluster.folder, *overridden(arguments, flags), "--kubeconfig", self.kubeconfig(),
                       tls=self.volume, port=port, binary=binary)

    def await_armed(self):
        """Returns once the API server sends ordinary writes to the webhook that fails closed."""
        calls = 'apiserver_admission_webhook_request_total{code="200",name="rbac.portcullis.internal"'
        wait_until(self.is_armed)
        wait_until(lambda: self.cluster.post(role("probe"), "?dryRun=All")
                   and calls in self.cluster.request("GET", "/metrics")[1])


def events(process):
    return [json.loads(line)["event"] for line in process.log().splitlines()]
