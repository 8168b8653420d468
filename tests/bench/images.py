"""Image look-ups, against docker-registry."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.objects import TAGS_LABEL, hosted_cluster, review
from harness.processes import certificate
from harness.registry import Front, Registry, layer

from .load import Load, header, measure, row
from .reviews import serve, url


def look_ups(folder: Path) -> None:
    tls = certificate(folder / "tls")
    settings = {"caFile": str(tls / "ca.crt"), "allowHosts": ["127.0.0.1"]}
    with Registry(folder, tls) as registry, Front(registry, tls) as front, \
            serve(folder, [], registries=settings) as ours:
        base = [layer({"base": os.urandom(30_000_000)}, compression=None) for _ in range(5)]
        release = registry.push_release("ocp/release:new", [TAGS_LABEL], host=front.host, base=base)
        reviews = [review(hosted_cluster(f"{front.host}/ocp/release@{release['digest']}", f"tenant-{i}/cluster"))
                   for i in range(100)]
        start = time.monotonic()
        with ThreadPoolExecutor(len(reviews)) as pool:
            assert all(answer.keys() == {"uid", "allowed"} for answer in pool.map(ours.ask, reviews))
        header("100 first reviews at once, of a release with 150 MB of base layers", "")
        row("All answered in, ms", (time.monotonic() - start) * 1000)
        row("Fetches", round(ours.metric("image_fetch_duration_seconds_count")))
        row("Registry requests", len(front.seen))
        row("Bytes downloaded", front.bytes_sent)
        row("A cached review afterwards, µs of CPU", measure(Load(ours, url(ours), reviews))[0].cpu_us)
