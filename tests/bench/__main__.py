import os
import sys
import tempfile
from pathlib import Path

from . import cluster, commands, explain, images, learn, reach, reviews
from .load import CLIENT_CPU

PARTS = {"reviews": reviews.against_opa, "interfaces": reviews.other_interfaces, "scale": cluster.at_scale,
         "apiserver": cluster.through_the_api_server, "relay": cluster.relay, "registry": images.look_ups,
         "commands": commands.commands, "explain": explain.explain, "learn": learn.learn, "reach": reach.reach}

os.sched_setaffinity(0, {CLIENT_CPU})
for name in sys.argv[1:] or PARTS:
    print(f"\n## {name}\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        PARTS[name](Path(folder))
