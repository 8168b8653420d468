"""Running `check`, and writing files for it."""

import json

import yaml

from .processes import portcullis


def check(*arguments, **options):
    """The JSON report of a check that could run."""
    done = portcullis("check", "--format=json", "--platform=kubernetes", *arguments, **options)
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout)


def denials(report):
    return [finding for finding in report["findings"] if finding["action"] == "deny"]


def write(path, *objects):
    path.write_text(yaml.dump_all(objects))
    return path


def write_tree(folder, files):
    """`files` maps each relative path to its text."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
