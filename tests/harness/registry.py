"""Debian's docker-registry, the images to push to it, and a front for what it cannot do."""

import base64
import gzip
import hashlib
import http.client
import http.server
import io
import json
import ssl
import subprocess
import tarfile
import threading
from pathlib import Path

import yaml

from .processes import Process, free_port, program, run

OCI = ("application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.config.v1+json",
       "application/vnd.oci.image.layer.v1.tar+gzip", "application/vnd.oci.image.index.v1+json")
DOCKER = ("application/vnd.docker.distribution.manifest.v2+json", "application/vnd.docker.container.image.v1+json",
          "application/vnd.docker.image.rootfs.diff.tar.gzip",
          "application/vnd.docker.distribution.manifest.list.v2+json")
USER, PASSWORD = "puller", "s3cret-pull-password"
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def layer(files, compression="gzip"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    if compression == "zstd":
        return subprocess.run([program("zstd")], input=buffer.getvalue(), capture_output=True, check=True).stdout
    return gzip.compress(buffer.getvalue(), 1) if compression else buffer.getvalue()


def payload(operator_image, **options):
    tags = [{"name": "cli", "from": {"name": "unused"}}, {"name": "hypershift", "from": {"name": operator_image}}]
    references = {"kind": "ImageStream", "metadata": {"name": "5.1.0"}, "spec": {"tags": tags}}
    return layer({"release-manifests/image-references": json.dumps(references).encode()}, **options)


def pull_secret(namespace, host, basic=BASIC):
    configuration = json.dumps({"auths": {host: {"auth": basic}}})
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": namespace, "name": "pull-secret"},
            "data": {".dockerconfigjson": base64.b64encode(configuration.encode()).decode()}}


class Registry(Process):
    def __init__(self, folder, tls, private=False):
        folder = Path(folder)
        self.port = free_port()
        self.host = f"127.0.0.1:{self.port}"
        self.context = ssl.create_default_context(cafile=tls / "ca.crt")
        settings = {"version": 0.1, "storage": {"filesystem": {"rootdirectory": str(folder / "images")}},
                    "http": {"addr": self.host,
                             "tls": {"certificate": str(tls / "tls.crt"), "key": str(tls / "tls.key")}}}
        if private:
            run(program("htpasswd"), "-Bbc", folder / "htpasswd", USER, PASSWORD)
            settings["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}}
        (folder / "registry.yaml").write_text(yaml.dump(settings))
        super().__init__([program("docker-registry"), "serve", folder / "registry.yaml"], folder / "registry.log")
        self.await_ready(lambda: self.call("GET", "/v2/")[0].status == 200)

    def call(self, method, path, body=None, **headers):
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.context, timeout=60)
        try:
            connection.request(method, path, body, {"Authorization": f"Basic {BASIC}", **headers})
            reply = connection.getresponse()
            return reply, reply.read()
        finally:
            connection.close()

    def _put(self, path, content, media_type):
        reply, body = self.call("PUT", path, content, **{"Content-Type": media_type})
        assert reply.status == 201, body
        return {"mediaType": media_type, "size": len(content), "digest": digest(content)}

    def _blob(self, repository, content, media_type):
        upload = self.call("POST", f"/v2/{repository}/blobs/uploads/")[0].getheader("Location")
        descriptor = self._put(f"{upload}&digest={digest(content)}", content, "application/octet-stream")
        return {**descriptor, "mediaType": media_type}

    def _manifest(self, name, media_type, **fields):
        repository, _, tag = name.partition(":")
        content = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields}).encode()
        return self._put(f"/v2/{repository}/manifests/{tag}", content, media_type)

    def push(self, name, layers=None, labels=(), types=OCI):
        """Pushes "repository:tag", and returns its descriptor."""
        repository = name.partition(":")[0]
        configuration = json.dumps({"config": {"Labels": {label: "false" for label in labels}}}).encode()
        return self._manifest(name, types[0], config=self._blob(repository, configuration, types[1]),
                              layers=[self._blob(repository, each, types[2]) for each in layers or [layer({})]])

    def push_index(self, name, images, types=OCI):
        """`images` maps "os/architecture" to descriptors."""
        return self._manifest(name, types[3], manifests=[
            {**image, "platform": dict(zip(("os", "architecture"), platform.split("/")))}
            for platform, image in images.items()])

    def push_release(self, name, labels, host=None, base=(), types=OCI, **options):
        """A release whose payload names, on `host`, a control plane operator image with `labels`."""
        operator = self.push("ocp/operators:latest", labels=labels, types=types)
        top = payload(f"{host or self.host}/ocp/operators@{operator['digest']}", **options)
        return self.push(name, [*base, top], types=types)


class Front(http.server.ThreadingHTTPServer):
    """Passes requests on to a registry, unless `intercept(request)` answers them."""

    daemon_threads = True

    def __init__(self, registry, tls, intercept=lambda request: False):
        super().__init__(("127.0.0.1", 0), _FrontRequest)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls / "tls.crt", tls / "tls.key")
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.registry, self.intercept, self.seen, self.bytes_sent = registry, intercept, [], 0
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Portcullis hangs up on faults, as it should."""


class _FrontRequest(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        if not self.server.intercept(self):
            self.answer(*self.fetch())

    def fetch(self):
        reply, body = self.server.registry.call("GET", self.path, Accept=self.headers["Accept"])
        return reply.status, body

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.server.bytes_sent += len(body)
        self.wfile.write(body)
        return True

    def log_message(self, *arguments):
        pass
