"""An in-place upgrade from the last release, whose chart comes from git's history."""

import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.chart import CHART, Release, events
from harness.objects import binding, role, rule
from harness.processes import BINARY, ROOT, Unavailable, free_port, program, run, wait_until
from harness.relay import Relay

pytestmark = pytest.mark.release_only

RELEASED = "6b1fa35"
# Without a build of that commit, today's binary runs with the old chart's arguments.
RELEASED_BINARY = os.environ.get("PORTCULLIS_RELEASED_BINARY", BINARY)
EXPOSURE = binding("exposure", role("cluster-admin"), group="system:authenticated")


@pytest.fixture
def released_chart(tmp_path):
    archive = run(program("git"), "-C", ROOT, "archive", "-o", tmp_path / "chart.tar", RELEASED, "manifests/chart",
                  check=False)
    if archive.returncode != 0:
        raise Unavailable(f"commit {RELEASED} is not in this checkout: {archive.stderr}")
    run("tar", "-C", tmp_path, "-xf", tmp_path / "chart.tar")
    return tmp_path / "manifests/chart"


def write_until(cluster, finished):
    """Every write must be judged, and judged rightly. Returns how many there were."""
    for number in itertools.count():
        cluster.create(role(f"default/r{number}", rule("", "pods", "get")))
        refusal = cluster.post(EXPOSURE, "?dryRun=All")[1]
        assert "[rbac-exposure]" in refusal.get("message", ""), refusal
        if finished.wait(0.02):
            return 2 * (number + 1)


def test_it_upgrades_in_place_while_a_writer_sees_no_failed_call(fresh_cluster, released_chart):
    cluster, old_port, new_port, finished = fresh_cluster, free_port(), free_port(), threading.Event()
    with Relay(old_port) as service, ThreadPoolExecutor(1) as pool:
        release = Release(cluster, "pullSecretNamespaces={default}", "token.generation=3",
                          "config.policies.dead-rules.mode=audit", chart=released_chart, port=service.port)
        with release.keeper(binary=RELEASED_BINARY) as old_keeper, \
                release.server("--shutdown-delay=2s", port=old_port, binary=RELEASED_BINARY) as old:
            cluster.await_calls(old)
            stored = release.secret()
            writer = pool.submit(write_until, cluster, finished)
            try:
                release.helm("upgrade", "portcullis", CHART, "--reuse-values")
                old_keeper.stop()
                with release.keeper() as keeper, release.server(port=new_port) as new:
                    service.target_port = new_port
                    old.child.send_signal(signal.SIGTERM)
                    old.child.wait(60)
                    wait_until(release.is_armed)
                    reviews = new.metric("reviews_total")
                    wait_until(lambda: new.metric("reviews_total") > reviews + 20 or writer.done())
                    finished.set()
                    print(writer.result(), "writes")
                    assert new.metric("policy_mode", policy="dead-rules", mode="audit") == 1
            finally:
                finished.set()
    assert "keeping failed" not in events(keeper), keeper.log()
    assert all(release.secret()[key] == stored[key] for key in ("tls.crt", "tls.key", "ca.crt", "token.active"))
    assert release.fails_closed(role("any"))
