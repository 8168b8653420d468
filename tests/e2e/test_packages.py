"""What leaves the checkout: the installed binary, the .deb and the CMake package."""

import json

import pytest

from harness.objects import binding, role
from harness.processes import BUILD, EXAMPLES, run

pytestmark = pytest.mark.release_only


def test_the_deb_works_outside_the_checkout(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("portcullis_*.deb")
    assert "libssl3" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    done = run(tmp_path / "root/usr/bin/portcullis", "check", "-", "--platform=eks", check=False, cwd=tmp_path,
               stdin=(EXAMPLES / "manifests/scc-role.yaml").read_text())
    assert done.returncode == 1 and "[platform-rules]" in done.stdout


def test_an_out_of_tree_policy(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    assert "rbac-escalation" in run(tmp_path / "prefix/bin/portcullis", "policies", cwd=tmp_path).stdout
    run("cmake", "-G", "Ninja", "-S", EXAMPLES / "custom-policy", "-B", tmp_path / "build",
        f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    run("cmake", "--build", tmp_path / "build")
    for user, status in (("ann@example.com", 1), ("robot", 0)):
        done = run(tmp_path / "build/team-webhook", "check", "-", check=False,
                   stdin=json.dumps(binding("a/b", role("view"), user=user)))
        assert (done.returncode, "[groups-only]" in done.stdout) == (status, bool(status))
