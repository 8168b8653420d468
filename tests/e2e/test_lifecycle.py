"""Start-up, reloads, access to the port and shutdown."""

import contextlib
import copy
import http.client
import json
import os
import signal
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.objects import review, role, rule
from harness.processes import EXAMPLES, certificate, portcullis, wait_until
from harness.webhook import Webhook

pytestmark = pytest.mark.concurrent

ALLOWED = review(role("a/r", rule("", "pods", "get")))
DENIED = review(role("a/r", rule("route.openshift.io", "routes", "get")))
MISSPELT = review(role("a/r", rule("", "pod", "get")))


def test_start_up_names_what_is_wrong(tmp_path):
    one, other = certificate(tmp_path / "one"), certificate(tmp_path / "other")
    (tmp_path / "bad.yaml").write_text("platform: gke\npolicies:\n  dead-rules:\n    mdoe: warn\n")
    (tmp_path / "state.yaml").write_text(f"{json.dumps(role('r'))}\n---\n{json.dumps(role('r', 'get'))}\n")
    for flags, cause in [
        ({"--config": tmp_path / "bad.yaml"}, 'bad.yaml:4: policies.dead-rules: unknown key "mdoe"; did you mean'),
        ({"--state": tmp_path / "state.yaml"}, "state.yaml:3: rules[0] must be an object"),
        ({"--tls-cert": tmp_path / "none.crt"}, "none.crt: No such file"),
        ({"--tls-cert": one / "tls.key"}, "tls.key: it holds no PEM certificate"),
        ({"--tls-key": other / "tls.key"}, "other/tls.key: it is not the key of"),
        ({"--listen": "8443"}, "write HOST:PORT"),
        ({"--platform": "opnshift"}, 'did you mean "openshift"?'),
    ]:
        usual = {"--tls-cert": one / "tls.crt", "--tls-key": one / "tls.key", "--state": EXAMPLES / "state"}
        done = portcullis("serve", *(f"{flag}={value}" for flag, value in {**usual, **flags}.items()))
        assert done.returncode == 2 and cause in done.stderr


def test_a_bad_file_leaves_the_last_good_one_serving(tmp_path):
    with Webhook(tmp_path, config={"platform": "gke"}, state=[]) as webhook:
        whole = (webhook.tls / "tls.crt").read_text()
        (webhook.tls / "tls.crt").write_text(whole[:300])
        for failures, text in enumerate(["platform: [", ""], start=1):
            webhook.config.write_text(text)
            wait_until(lambda: webhook.metric("reloads_total", file="configuration", result="failure") == failures, 5)
        assert webhook.metric("reload_failed") == 2
        assert not webhook.ask(DENIED)["allowed"]

        webhook.config.write_text("platform: openshift")
        (webhook.tls / "tls.crt").write_text(whole)
        wait_until(lambda: webhook.metric("reload_failed") == 0, 5)
        assert webhook.ask(DENIED)["allowed"]
    assert len(webhook.events("reload failed")) == 3


def test_the_registry_ca_is_reloaded_with_the_configuration(tmp_path):
    def await_reloads(**counts):
        wait_until(lambda: {result: webhook.metric("reloads_total", result=result) for result in counts} == counts, 5)

    ca = tmp_path / "ca.pem"
    with Webhook(tmp_path, config={}, state=[]) as webhook:
        webhook.config.write_text(f"registries: {{caFile: {ca}}}")
        await_reloads(success=0, failure=1)
        for successes in (1, 2):
            ca.write_text((webhook.tls / "ca.crt").read_text() * successes)
            await_reloads(success=successes, failure=1)


def test_the_path_token(tmp_path):
    tokens = tmp_path / "token"
    tokens.write_text("first\r\nsecond\n")
    with Webhook(tmp_path, "--token-file", tokens, state=[]) as webhook:
        for path in ("/validate", "/validate/", "/validate/firs", "/preflight/first/x"):
            assert webhook.post(ALLOWED, path)[0] == 403
        assert webhook.ask(ALLOWED, "/validate/first?timeout=5s")["allowed"]
        tokens.write_text("second\n")
        wait_until(lambda: webhook.post(ALLOWED, "/validate/first")[0] == 403, 5)
        assert webhook.ask(ALLOWED, "/preflight/second")["allowed"]
        assert "first" not in webhook.log()


def test_client_certificates(tmp_path):
    client = certificate(tmp_path / "client")
    with Webhook(tmp_path, "--client-ca", client / "ca.crt", state=[]) as webhook:
        with pytest.raises((ssl.SSLError, ConnectionError)):
            webhook.ask(ALLOWED)
        webhook.context.load_cert_chain(client / "tls.crt", client / "tls.key")
        assert webhook.ask(ALLOWED)["allowed"]


def test_no_review_is_lost_across_a_rotation_a_reload_and_a_shutdown(tmp_path):
    old, new = certificate(tmp_path / "old"), certificate(tmp_path / "new")
    mounted = tmp_path / "mounted"
    mounted.symlink_to(old)
    options = {"config": {"platform": "gke"}, "state": [], "tls": mounted}
    with Webhook(tmp_path, "--shutdown-delay=2s", **options) as leaving, Webhook(tmp_path, **options) as staying:
        for replica in (leaving, staying):
            replica.context.load_verify_locations(new / "ca.crt")
        finished = threading.Event()

        def call():
            """As the API server does: on one connection until told to close it, then to a ready replica."""
            replica, answered = leaving, 0
            connection = replica.connect()
            while not finished.is_set() and answered < 200_000:
                assert replica.ask(ALLOWED, connection=connection)["allowed"]
                assert not replica.ask(DENIED, connection=connection)["allowed"]
                answered += 2
                if connection.sock is None or answered % 200 == 0:
                    connection.close()
                    replica = leaving if replica is leaving and leaving.page("/readyz")[0] == 200 else staying
                    connection = replica.connect()
            connection.close()
            return replica

        with ThreadPoolExecutor(4) as pool:
            callers = [pool.submit(call) for _ in range(4)]
            try:
                (tmp_path / "next").symlink_to(new)
                (tmp_path / "next").replace(mounted)
                leaving.config.write_text("{platform: gke, policies: {dead-rules: {mode: off}}}")
                wait_until(lambda: leaving.metric("reloads_total", result="success") == 2, 5)
                assert "warnings" not in leaving.ask(MISSPELT)
                only_new = ssl.create_default_context(cafile=new / "ca.crt")
                with contextlib.closing(http.client.HTTPSConnection("localhost", leaving.port, context=only_new)) as c:
                    assert leaving.ask(ALLOWED, connection=c)["allowed"]

                leaving.child.send_signal(signal.SIGTERM)
                wait_until(lambda: leaving.page("/readyz")[0] == 503, 1)
                assert leaving.ask(ALLOWED)["allowed"]
                assert leaving.child.wait(30) == 0
            finally:
                finished.set()
            assert [caller.result() for caller in callers] == [staying] * 4


def test_a_request_in_flight_is_finished_on_shutdown(tmp_path):
    body = json.dumps(ALLOWED).encode()
    with Webhook(tmp_path, "--shutdown-delay=0", state=[]) as webhook, contextlib.closing(webhook.connect()) as caller:
        caller.request("POST", "/validate", body[:10], {"Content-Length": len(body)})
        webhook.ask(ALLOWED)
        webhook.child.send_signal(signal.SIGTERM)
        wait_until(lambda: webhook.events("shutting down"))
        with pytest.raises(OSError):
            for _ in range(10_000):
                webhook.ask(ALLOWED)
        caller.send(body[10:])
        reply = caller.getresponse()
        assert (reply.status, reply.getheader("Connection")) == (200, "close")
        reply.read()
        assert webhook.child.wait(30) == 0


def test_a_log_that_nobody_reads_holds_up_neither_reviews_nor_shutdown(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    wordy = copy.deepcopy(DENIED)
    wordy["request"]["userInfo"]["username"] = "u" * 2000
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb"), \
            Webhook(tmp_path, config={"platform": "gke"}, state=[],
                    launcher=("sh", "-c", 'exec "$@" 2>"$0"', pipe)) as webhook, \
            contextlib.closing(webhook.connect()) as caller:
        for _ in range(1200):
            assert not webhook.ask(wordy, connection=caller)["allowed"]
        assert webhook.metric("log_lines_dropped_total") > 0
        caller.close()
        webhook.child.send_signal(signal.SIGINT)
        assert webhook.child.wait(20) == 0
