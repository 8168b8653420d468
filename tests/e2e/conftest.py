import os

import pytest

from harness.control_plane import ControlPlane
from harness.processes import EXAMPLES, SANITIZER, Unavailable
from harness.webhook import Webhook


def shares_servers(item):
    definitions = item._fixtureinfo.name2fixturedefs.values()
    return any(definition[-1].scope in ("class", "module") for definition in definitions)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if SANITIZER and item.get_closest_marker("release_only"):
            return False
        return SANITIZER != "tsan" or item.get_closest_marker("concurrent")

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)

    # The tests that share a file's servers run on one worker, so that those start only once. Such
    # groups take longest, so they go first, and the other tests fill in around them.
    for item in filter(shares_servers, items):
        item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: not shares_servers(item))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """What is missing from this machine skips a test, except in CI, where it stays a failure."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(Unavailable) and not os.environ.get("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """What scripts/run serves, kept from any registry."""
    folder = tmp_path_factory.mktemp("examples")
    (folder / "config").mkdir()
    (folder / "config/examples.yaml").write_text((EXAMPLES / "config.yaml").read_text())
    (folder / "config/offline.yaml").write_text("registries: {allowHosts: [none.invalid]}")
    with Webhook(folder, "--config", folder / "config", "--state", EXAMPLES / "state") as webhook:
        yield webhook


@pytest.fixture
def fresh_cluster(tmp_path):
    with ControlPlane(tmp_path / "cluster") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as shared:
        yield shared
