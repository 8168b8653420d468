"""Starting, finding and waiting for things."""

import fcntl
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PORTCULLIS_BUILD", ROOT / "build"))
BINARY = BUILD / "portcullis"
SANITIZER = BUILD.name if BUILD.name in ("asan", "tsan") else None
# Under a sanitizer the server is tens of times slower, so a test's load is divided by this.
SLOWDOWN = 10 if SANITIZER else 1
EXAMPLES = ROOT / "examples"

# Everything here is on loopback, and nothing may fall back to the user's own cluster.
for name in list(os.environ):
    if name.lower().endswith("_proxy") or name.startswith("KUBERNETES_") or name == "KUBECONFIG":
        del os.environ[name]
_HOME = tempfile.TemporaryDirectory(prefix="portcullis-home-")
os.environ["HOME"] = _HOME.name


class Unavailable(Exception):
    """Something that a test needs is not on this machine."""


def program(name):
    found = shutil.which(name)
    if not found:
        raise Unavailable(f"{name} is not on PATH; scripts/dependencies installs it, given micromamba or conda")
    return found


def data(relative):
    if not os.environ.get("PORTCULLIS_TEST_DATA"):
        raise Unavailable("PORTCULLIS_TEST_DATA does not name the third-party test data; see docs/development.md")
    return Path(os.environ["PORTCULLIS_TEST_DATA"]) / relative


def run(*arguments, stdin="", check=True, **options):
    done = subprocess.run([str(each) for each in arguments], input=stdin, capture_output=True, text=True,
                          timeout=options.pop("timeout", 120), **options)
    assert not check or done.returncode == 0, f"{arguments}: {done.stdout}{done.stderr}"
    return done


def portcullis(*arguments, stdin="", **options):
    done = run(BINARY, *arguments, stdin=stdin, check=False, **options)
    assert done.returncode in (0, 1, 2) and "Sanitizer" not in done.stderr, done.stderr
    return done


_ports_given = set()
# Test processes claim a port by locking that byte of this file, until they end.
_port_claims = os.open(Path(tempfile.gettempdir()) / f"portcullis-ports-{os.getuid()}",
                       os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o600)


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it before it is used."""
    while True:
        port = 20000 + int.from_bytes(os.urandom(2), "big") % 12000
        with socket.socket() as probe:
            try:
                fcntl.lockf(_port_claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def wait_until(condition, seconds=30, explain=lambda: ""):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except OSError:
            pass
        assert time.monotonic() < deadline, f"still false after {seconds} s: {explain()}"
        time.sleep(0.05)


def certificate(folder, *names):
    """A folder with ca.crt, tls.crt and tls.key."""
    run(ROOT / "certs/generate", folder, *names)
    return Path(folder)


class Process:
    def __init__(self, arguments, log, **options):
        self.log_file = Path(log)
        with open(log, "wb") as output:
            self.child = subprocess.Popen([str(each) for each in arguments], stdin=subprocess.DEVNULL,
                                          stdout=output, stderr=output, **options)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    def log(self):
        return self.log_file.read_text(errors="replace")

    def await_ready(self, condition, seconds=90):
        def ready():
            assert self.child.poll() is None, self.log()[-3000:]
            return condition()

        try:
            return wait_until(ready, seconds, lambda: self.log()[-3000:])
        except BaseException:
            self.kill()
            raise

    def memory_mib(self, field="VmRSS"):
        lines = Path(f"/proc/{self.child.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def kill(self):
        self.child.kill()
        self.child.wait()

    def stop(self):
        self.kill()
