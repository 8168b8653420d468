"""Loads a server with wrk, each on a core of its own."""

import json
import os
import statistics
from dataclasses import dataclass
from pathlib import Path

from harness.processes import Process, program, run

SERVER_CPU, CLIENT_CPU = sorted(os.sched_getaffinity(0))[:2]
ON_SERVER_CPU = ("taskset", "-c", str(SERVER_CPU))
# wrk shares its core with the API server, whose work would otherwise show as the webhook's latency.
URGENTLY = ("chrt", "--rr", "1") if os.geteuid() == 0 else ()
SECONDS = int(os.environ.get("BENCH_SECONDS", "2"))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "7"))
ALLOWED, DENIED = '"allowed":true', '"allowed":false'


@dataclass
class Cost:
    cpu_us: float
    p99_us: float


def cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.child.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def compact(item: object) -> str:
    return json.dumps(item, separators=(",", ":"))


@dataclass
class Load:
    """Every answer must contain `expected`. With no bodies it sends GETs."""

    server: Process
    url: str
    bodies: list[dict]
    expected: str = ALLOWED
    connections: int = 16
    keep_alive: bool = True

    def run_once(self) -> Cost:
        lines = self.server.log_file.with_name("bodies")
        lines.write_text("\n".join(map(compact, self.bodies)) + "\n")
        before = cpu_seconds(self.server)
        output = run(*URGENTLY, program("wrk"), "-t1", f"-c{self.connections}", f"-d{SECONDS}s", "--timeout=10s",
                     "-s", Path(__file__).with_name("load.lua"), self.url, "--", lines, self.expected,
                     "keep-alive" if self.keep_alive else "close").stdout
        requests, wrong, p99 = map(int, output.rpartition("result")[2].split())
        assert requests > 0 and wrong == 0, output
        return Cost((cpu_seconds(self.server) - before) * 1e6 / requests, p99)


def measure(*loads: Load) -> list[Cost]:
    """The median of each load's runs. They take turns, so that the machine's drift affects all alike."""
    rounds = [[load.run_once() for load in loads] for _ in range(ROUNDS)]
    return [Cost(statistics.median(each.cpu_us for each in runs), statistics.median(each.p99_us for each in runs))
            for runs in zip(*rounds)]


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{each:,.1f}" if isinstance(each, float) else str(each) for each in cells) + " |",
          flush=True)


def header(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")
