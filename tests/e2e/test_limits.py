"""Bad input, large input and callers that misbehave."""

import contextlib
import json
import resource
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness.objects import binding, review, role, rule
from harness.processes import ROOT, wait_until
from harness.webhook import Webhook, message

GOOD = review(role("a/r", rule("", "pods", "get")))


def changed(**fields):
    return json.dumps({**GOOD, "request": {**GOOD["request"], **fields}})


def padded(megabytes):
    """As large as the API server makes it, by escaping each `<` in both objects."""
    big = role("a/r", rule("", "pods", "get"))
    big["metadata"]["annotations"] = {"text": "<" * (megabytes * 1_000_000 // 12)}
    return json.dumps(review(big, big)).replace("<", "\\u003c").encode()


def code_of(webhook, body):
    """The verdict's code. A well-formed review gets an HTTP 200 whatever that is."""
    status, answer = webhook.post(body)
    assert status == 200, answer
    return answer["response"].get("status", {"code": 200})["code"]


@pytest.mark.parametrize("body, cause", [
    ("", "it is empty"),
    ("kind: Role", "not valid JSON"),
    (json.dumps(GOOD)[:-20], "truncated"),
    (json.dumps(GOOD) + "}", "not valid JSON"),
    (b'{"a": "\xff"}', "not UTF-8"),
    ("[]", "not an AdmissionReview"),
    ("[" * 11000 + "]" * 11000, "nested too deeply"),
    (json.dumps({**GOOD, "request": None}), "has no request"),
    (json.dumps({**GOOD, "request": 1}), "request must be an object"),
    (changed(uid=""), "request.uid is missing"),
    (changed(operation="PATCH"), "request.operation must be"),
    (changed(kind="Role"), "request.kind must be"),
    (changed(userInfo={"groups": "admins"}), "request.userInfo.groups must be a list, not a string"),
    (changed(userInfo=None), "request.userInfo.username is missing"),
    (changed(object=None), "request.object is missing"),
    (changed(object=[]), "request.object must be an object, not a list"),
    (changed(operation="UPDATE"), "request.oldObject is missing"),
    (changed(object=role("a/r", {"verbs": ["get", 5]})), "request.object.rules[0].verbs[1] must be a string"),
], ids=lambda value: str(value)[:30])
def test_bad_input_is_refused_with_its_cause(examples, body, cause):
    status, answer = examples.post(body)
    assert status == 400 and cause in answer["message"]
    assert examples.ask(GOOD)["allowed"]


def test_an_invalid_object_is_left_to_the_api_server_on_preflight(examples):
    invalid = review(binding("b", role("a/namespaced"), user="ann"), user="ann")
    assert examples.post(invalid)[0] == 400
    assert examples.ask(invalid, "/preflight")["allowed"]


@contextlib.contextmanager
def raw(webhook, sent):
    with webhook.context.wrap_socket(socket.create_connection(("127.0.0.1", webhook.port), 20)) as stream:
        stream.sendall(sent)
        yield stream


@pytest.mark.parametrize("sent, status", [
    (b"GET /validate HTTP/1.1\r\n\r\n", 405),
    (b"POST /mutate HTTP/1.1\r\n\r\n", 404),
    (b"POST /validate HTTP/1.1\r\nContent-Length: 33554433\r\n\r\n", 413),
    (b"POST /validate HTTP/1.1\r\nX: " + b"x" * 20000, 431),
    (b"POST /validate HTTP/1.1\r\nContent-Length: 2000000\r\nExpect: 100-continue\r\n\r\n", 100),
    (b"\x00\x01 nonsense\r\n\r\n", 400),
], ids=lambda value: str(value)[:30])
def test_http_is_answered_before_any_body(examples, sent, status):
    with raw(examples, sent) as stream:
        assert stream.recv(4096).startswith(b"HTTP/1.1 %d " % status)


def test_chunked_and_pipelined_requests(examples):
    for body in (json.dumps(GOOD).encode(), padded(1)):
        assert examples.post(iter([body[:100], body[100:]]))[1]["response"]["allowed"]
    body = json.dumps(GOOD).encode()
    request = b"POST /validate HTTP/1.1\r\nContent-Length: %d\r\n" % len(body)
    with raw(examples, request + b"\r\n" + body + request + b"Connection: close\r\n\r\n" + body) as stream:
        assert stream.makefile("rb").read().count(b'"allowed":true') == 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_before_1_2_is_refused(examples):
    old = ssl.create_default_context(cafile=examples.tls / "ca.crt")
    old.set_ciphers("DEFAULT@SECLEVEL=0")
    old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
    with socket.create_connection(("127.0.0.1", examples.port)) as plain:
        with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
            old.wrap_socket(plain, server_hostname="localhost")


def test_the_largest_review_is_answered(examples):
    assert examples.post(padded(27))[1]["response"]["allowed"]
    status, answer = examples.post(b"[" + b"0," * 8_000_000 + b"0]")
    assert status == 413 and "values" in answer["message"]


def test_the_deepest_object_that_the_api_server_stores_is_judged(examples):
    deep = {**role("a/r", rule("", "pods", "get")), "extra": "DEEP"}
    body = json.dumps(review(deep, deep, user="ann")).replace('"DEEP"', '{"a":' * 9999 + "1" + "}" * 9999)
    assert examples.post(body)[1]["response"]["allowed"]


def test_rules_past_the_work_budget_are_denied_and_say_so(tmp_path):
    words = [f"w{i}" for i in range(600)]
    all_but = [" ".join(words[:i] + words[i + 1:]) for i in range(len(words))]
    held = role("held", *(rule(each, each, each) for each in all_but))
    wanted = role("wanted", rule(*[" ".join(words)] * 3))
    with Webhook(tmp_path, state=[held, binding("b", held, user="ann")]) as webhook:
        assert "more than the work budget" in message(webhook.ask(review(wanted, user="ann")))
        assert webhook.metric("errors_total", reason="policy_failure") == 1


@pytest.mark.concurrent
def test_stalled_callers_neither_starve_others_nor_stay(tmp_path):
    with Webhook(tmp_path, "--threads=1", state=[]) as webhook, contextlib.ExitStack() as stack:
        silent = stack.enter_context(socket.create_connection(("127.0.0.1", webhook.port), 20))
        mid_header = stack.enter_context(raw(webhook, b"POST /validate HTTP/1.1\r\n"))
        stack.enter_context(raw(webhook, b"POST /validate HTTP/1.1\r\nContent-Length: 33000000\r\n\r\n{"))
        assert webhook.ask(GOOD)["allowed"]
        assert webhook.post(padded(1))[1]["response"]["allowed"]

        refusal = webhook.post(padded(27))[1]["response"]["status"]
        assert (refusal["code"], refusal["details"]) == (429, {"retryAfterSeconds": 1})
        assert (silent.recv(1), mid_header.recv(1)) == (b"", b"")
        assert webhook.post(padded(27))[1]["response"]["allowed"]


# UBSan opens a pipe to check an object's type, and reports a false fault when no descriptor is left.
@pytest.mark.release_only
def test_strangers_cannot_use_up_the_descriptors(tmp_path):
    with Webhook(tmp_path, state=[], launcher=("prlimit", "--nofile=128")) as webhook, contextlib.ExitStack() as stack:
        kept = stack.enter_context(contextlib.closing(webhook.connect()))
        webhook.ask(GOOD, connection=kept)
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", webhook.port), 20))
        assert webhook.ask(GOOD, connection=kept)["allowed"]
        assert webhook.ask(GOOD)["allowed"]
        assert webhook.metric("errors_total", reason="overloaded") > 0


@pytest.mark.release_only
@pytest.mark.parametrize("sent", [b"", b"POST /validate HTTP/1.1\r\nContent-Length: 130000\r\n\r\n" + b" " * 120_000],
                         ids=["silent", "unfinished"])
def test_stalled_connections_neither_lock_callers_out_nor_fill_the_memory(tmp_path, sent):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Webhook(tmp_path, state=[]) as webhook, contextlib.ExitStack() as stack:
        for _ in range(2100):
            stack.enter_context(raw(webhook, sent))
        assert webhook.ask(GOOD)["allowed"]
        wait_until(lambda: webhook.metric("open_connections") <= 130 and webhook.memory_mib() < 100,
                   explain=webhook.memory_mib)
        print(f"peak: {webhook.memory_mib('VmHWM'):.0f} MiB")


@pytest.mark.release_only
def test_it_survives_running_out_of_descriptors(tmp_path):
    with Webhook(tmp_path, state=[]) as webhook, contextlib.ExitStack() as stack:
        resource.prlimit(webhook.child.pid, resource.RLIMIT_NOFILE, (40, 40))
        for _ in range(100):
            stack.enter_context(socket.create_connection(("127.0.0.1", webhook.port), 20))
        assert webhook.ask(GOOD)["allowed"]


@pytest.mark.release_only
def test_memory_stays_under_the_charts_limit_and_returns(tmp_path):
    limit = yaml.safe_load((ROOT / "manifests/chart/values.yaml").read_text())["resources"]["limits"]["memory"]
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    body = padded(30)
    with Webhook(tmp_path, state=[]) as webhook:
        at_rest = webhook.memory_mib()
        idle = [webhook.connect() for _ in range(1000)]
        for connection in idle:
            webhook.ask(GOOD, connection=connection)
        with ThreadPoolExecutor(50) as pool:
            codes = pool.map(lambda _: code_of(webhook, body), range(50))
            assert webhook.ask(GOOD, connection=idle[0])["allowed"]
            assert {200} <= set(codes) <= {200, 429}
        assert webhook.post(b"[" + b"[]," * 3_400_000 + b"0]")[0] == 400
        for count, code in ((300_000, 200), (600_000, 200), (3_000_000, 413)):
            dense = changed(object=role("a/r", *[{}] * count)).replace(", ", ",")
            with ThreadPoolExecutor(50) as pool:
                assert {code} <= set(pool.map(lambda _: code_of(webhook, dense), range(50))) <= {code, 429}
        print(f"peak: {webhook.memory_mib('VmHWM'):.0f} MiB")
        assert webhook.memory_mib("VmHWM") < int(limit.removesuffix("Mi"))
        for connection in idle:
            connection.close()
        wait_until(lambda: webhook.memory_mib() < at_rest + 15, explain=webhook.memory_mib)
