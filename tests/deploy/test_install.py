"""The package as users get it: installed outside the checkout, and run with no network."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support import ROOT, offline, opened

SERVE_ONCE = """
env/bin/cutaway serve --device cpu & trap 'kill $!' EXIT
curl -sS --fail --retry 200 --retry-delay 1 --retry-connrefused -F file=@photo.jpg \\
  http://127.0.0.1:8000/remove-background -o cutout.png
"""


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *words], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_a_cutout_offline(source, astronaut, tmp_path):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    pip("--python", python, "install", "--no-deps", package)
    # Borrow the dependencies. A folder named this way has its own .pth files passed over, so the
    # checkout's editable install stays out of sight.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = subprocess.check_output(
        [python, "-c", "import cutaway_weights as w; print(w.__file__)"], cwd=tmp_path, text=True
    )
    assert Path(where).is_relative_to(tmp_path)

    (tmp_path / "photo.jpg").write_bytes(astronaut)
    fresh = {"CUTAWAY_CACHE_DIR": str(tmp_path / "cache")} if source == "wheel" else {}
    subprocess.run(
        offline(SERVE_ONCE),
        cwd=tmp_path,
        env=os.environ | fresh,
        check=True,
        timeout=300,
    )
    alpha = opened((tmp_path / "cutout.png").read_bytes())[..., 3]
    assert (alpha[120, 225], alpha[20, 490]) == (255, 0)
