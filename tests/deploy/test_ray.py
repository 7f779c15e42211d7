import subprocess
from pathlib import Path

import psutil
from PIL import Image
from skimage import data

from support import CUTAWAY, wait_for


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.png")}


def workers(driver):
    family = psutil.Process(driver.pid).children(recursive=True)
    return [
        child
        for child in family
        if child.status() != psutil.STATUS_ZOMBIE and "MapWorker" in " ".join(child.cmdline())
    ]


def test_ray_gives_the_same_results_even_when_a_worker_is_killed(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(150):
        Image.fromarray(data.astronaut()[index:]).save(tmp_path / "in" / f"{index}.jpg")
    (tmp_path / "in/bad.jpg").write_text("<html>")
    flags = ["--model", "fast", "--threads", "1"]
    cli("remove", "in", "alone", *flags, status=1)

    command = [
        *CUTAWAY,
        "remove",
        "in",
        "spread",
        *flags,
        "--ray",
        "local",
        "--report",
        "report.csv",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        wait_for(lambda: driver.poll() is not None or any(Path("spread").glob("*.png")), 240)
        workers(driver)[0].kill()
        assert len(contents("spread")) < 150
        said = driver.communicate(timeout=400)[1]
    assert "bad.jpg: The file is an HTML page" in said
    assert driver.returncode == 1
    assert contents("spread") == contents("alone")
    assert len((tmp_path / "report.csv").read_text().splitlines()) == 152
    assert cli("remove", "in", "spread", *flags, status=1).stderr.endswith(
        "1 failed, 150 up to date\n"
    )
