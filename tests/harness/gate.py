"""Replicas of Portcullis that are registered with a control plane, with a front on each side of them."""

import contextlib
import types

import yaml

from .front import Front
from .objects import role
from .processes import free_port, program, run, wait_until
from .webhook import Webhook


def helm_install(cluster, objects, folder):
    chart = folder / f"chart-{free_port()}"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: objects, version: 1.0.0}")
    (chart / "templates/all.yaml").write_text(yaml.dump_all(objects))
    return run(program("helm"), "--kubeconfig", cluster.kubeconfig, "install", chart.name, chart,
               "--disable-openapi-validation", check=False)


class Gate(contextlib.ExitStack):
    """`api` stands between the replicas and the API server, and `service` between it and them."""

    def __init__(self, cluster, folder, replicas=1, config=None):
        super().__init__()
        self.cluster, self.folder, self.config, self.replicas = cluster, folder, config, []
        self.lease = ("--lease", f"default/gate-{free_port()}") if replicas > 1 else ()
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.api = self.enter_context(Front(cluster.tls, cluster.port))
            self.service = self.enter_context(Front(cluster.tls))
            self.kubeconfig = cluster.write_kubeconfig("fronted", {"token": cluster.token}, self.api.port)
            for _ in range(replicas):
                self.add_replica()
            served = types.SimpleNamespace(port=self.service.port, tls=cluster.tls, metric=self.metric)
            self.callback(self._unregister, cluster.register(served))
            wait_until(self.holder)
            on_failure.pop_all()

    def _unregister(self, registrations):
        for each in registrations:
            self.cluster.delete(each)
        calls = self.service.turn

        def is_quiet():
            nonlocal calls
            self.cluster.post(role("probe"), "?dryRun=All")
            calls, before = self.service.turn, calls
            return calls == before

        wait_until(is_quiet)

    def add_replica(self, *flags):
        port = free_port()
        flags += (*self.lease, "--advertise", f"127.0.0.1:{port}") if self.lease else ()
        replica = Webhook(self.folder, "--kubeconfig", self.kubeconfig, "--shutdown-delay=2s", *flags,
                          config=self.config, tls=self.cluster.tls, port=port)
        self.callback(lambda: replica in self.replicas and replica.stop())
        self.callback(lambda: replica in self.replicas or replica.kill())
        self.replicas.append(replica)
        self.service.ports.append(port)
        return replica

    def withdraw(self, replica):
        """As when its pod leaves the Service's endpoints."""
        self.replicas.remove(replica)
        self.service.ports.remove(replica.port)

    def holder(self):
        return next((each for each in self.replicas if each.metric("lease_held")), None)

    def metric(self, name, **labels):
        return sum(each.metric(name, **labels) for each in self.replicas)
