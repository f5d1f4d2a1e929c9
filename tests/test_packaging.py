import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

from helpers import PROJECT

SHIPPED = {"memdir": "memdir", "dreaming": "dreaming", "waking": "waking", "cli": "memctl",
           "templates": "memdir/templates", "sample_memory": "memdir/sample"}  # fmt: skip


def test_the_wheel_holds_every_file_and_runs_the_demo_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in SHIPPED:
        shutil.copytree(PROJECT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, source)
    expected = {
        f"{package}/{file.relative_to(source / folder).as_posix()}"
        for folder, package in SHIPPED.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    # -S leaves out the editable install, so only the wheel's files can be imported.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    demo = [sys.executable, "-S", "-m", "memctl", "demo", "--judge", "rules", tmp_path / "demo"]
    done = subprocess.run(demo, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "port 6432" in (tmp_path / "demo/notes/staging.md").read_text()
