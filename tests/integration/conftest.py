import os
import sys
from pathlib import Path

import pytest

from helpers import git

# Stand-ins for the system's schedulers. Each logs its arguments; crontab also keeps a table.
CRONTAB = """\
if [ "$1" = -l ]; then
    [ -f "$HOME/crontab.locked" ] && { echo "you are not allowed to use this program" >&2; exit 1; }
    [ -f "$HOME/crontab" ] || { echo "no crontab for someone" >&2; exit 1; }
    cat "$HOME/crontab"
else
    cat > "$HOME/crontab"
fi
"""
SYSTEMCTL = '[ -f "$HOME/systemd.running" ]\n'


@pytest.fixture(autouse=True)
def programs(tmp_path_factory, monkeypatch):
    """Put the stand-ins first on PATH, so that no test reaches a real scheduler. Returns a way to add more."""
    folder = tmp_path_factory.mktemp("bin")

    def add(name, script):
        (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "$HOME/calls"\n{script}')
        (folder / name).chmod(0o755)

    for name, script in (("crontab", CRONTAB), ("systemctl", SYSTEMCTL), ("launchctl", "")):
        add(name, script)
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]))
    return add


@pytest.fixture
def new_project(tmp_path):
    def make(name):
        folder = tmp_path / name
        folder.mkdir()
        git(folder, "init", "--quiet")
        git(folder, "commit", "--quiet", "--allow-empty", "-m", "Start")
        return folder

    return make


@pytest.fixture
def project(new_project, monkeypatch):
    """A repository, which is the current folder."""
    monkeypatch.chdir(folder := new_project("shop"))
    return folder
