"""A running `portcullis serve`."""

import http.client
import json
import signal
import ssl
import tempfile
from pathlib import Path

import yaml

from .processes import BINARY, Process, certificate, free_port


def get(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


def message(answer):
    return answer.get("status", {}).get("message", "")


def warnings(answer):
    return "\n".join(answer.get("warnings", []))


class Webhook(Process):
    def __init__(self, parent, *flags, config=None, state=None, tls=None, port=None, ready=True, launcher=(),
                 binary=BINARY, env=None):
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.tls = tls or certificate(self.folder / "tls")
        self.port, self.metrics_port = port or free_port(), free_port()
        self.config = self.folder / "config.yaml"
        if config is not None:
            self.config.write_text(yaml.dump(config))
            flags += ("--config", self.config)
        if state is not None:
            (self.folder / "state.json").write_text(json.dumps({"kind": "List", "items": state}))
            flags += ("--state", self.folder / "state.json")
        self.context = ssl.create_default_context(cafile=self.tls / "ca.crt")
        self.context.check_hostname = False
        super().__init__([*launcher, binary, "serve", "--listen", f"127.0.0.1:{self.port}",
                          "--metrics-listen", f"127.0.0.1:{self.metrics_port}",
                          "--tls-cert", self.tls / "tls.crt", "--tls-key", self.tls / "tls.key", *flags],
                         self.folder / "log", env=env)
        self.await_ready(lambda: self.page("/readyz" if ready else "/healthz")[0] == 200)

    def stop(self):
        """A sanitizer's report, or a leak, shows in the exit status."""
        self.child.send_signal(signal.SIGINT)
        try:
            assert self.child.wait(60) == 0, self.log()[-6000:]
        finally:
            self.kill()

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.context, timeout=60)

    def post(self, body, path="/validate", method="POST", connection=None):
        own = connection or self.connect()
        try:
            own.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
            reply = own.getresponse()
            return reply.status, json.loads(reply.read())
        finally:
            if not connection:
                own.close()

    def ask(self, review, path="/validate", connection=None):
        status, answer = self.post(review, path, connection=connection)
        assert status == 200, answer
        assert answer["response"]["uid"] == review["request"]["uid"]
        return answer["response"]

    def page(self, path):
        return get(self.metrics_port, path)

    def metric(self, name, **labels):
        return total(self.page("/metrics")[1], "portcullis_" + name, **labels)

    def events(self, name):
        return [line for line in map(json.loads, self.log().splitlines()) if line["event"] == name]


def total(exposition, name, **labels):
    """The sum of the series that have these labels."""
    lines = [line for line in exposition.splitlines() if line.startswith((name + "{", name + " "))]
    assert lines, f"there is no metric {name}"
    return sum(float(line.rpartition(" ")[2]) for line in lines
               if all(f'{key}="{value}"' in line for key, value in labels.items()))
