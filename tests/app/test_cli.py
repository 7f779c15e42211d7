import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import CUTAWAY, opened, saved, scene


def put(*names, data=None):
    for index, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(saved(scene(40 + index, 30)) if data is None else data)


def results(folder="out"):
    return {
        str(path.relative_to(folder)): opened(path.read_bytes()).shape[1]
        for path in Path(folder).rglob("*.png")
    }


def test_one_photo_takes_its_format_from_the_name(red_cli):
    put("a.jpg")
    red_cli("remove", "a.jpg", "b.JPG", "--canvas", "64x64")
    assert Path("b.JPG").read_bytes()[:2] == b"\xff\xd8"
    red_cli("mask", "a.jpg", "m.png")
    assert opened(Path("m.png").read_bytes()).shape == (30, 40)
    assert sorted(os.listdir()) == ["a.jpg", "b.JPG", "m.png"]  # noqa: PTH208


def test_a_real_pipe(astronaut):
    done = subprocess.run(
        [*CUTAWAY, "remove", "-", "-", "--model", "fast"],
        input=astronaut,
        capture_output=True,
        check=True,
    )
    assert opened(done.stdout).shape == (512, 512, 4)


def test_the_tree_is_mirrored_and_no_two_inputs_share_a_result(red_cli):
    put(
        "in/a/1.jpg",
        "in/b/1.jpg",
        "in/1.jpg",
        "in/1.png",
        "in/1.jpg.webp",
        "in/X.jpg",
        "in/x.jpg",
        "in/bare",
    )
    red_cli("remove", "in", "out")
    assert results() == {
        "a/1.png": 40,
        "b/1.png": 41,
        "1.jpg-2.png": 42,
        "1.png.png": 43,
        "1.jpg.png": 44,
        "X.jpg.png": 45,
        "x.jpg-2.png": 46,
        "bare.png": 47,
    }
    red_cli("remove", "in/a/1.jpg", "in/b/1.jpg", "two")
    assert results("two") == {"a/1.png": 40, "b/1.png": 41}


def test_a_second_run_does_only_what_is_missing_or_stale(red_cli):
    put("in/1.jpg", "in/2.jpg", "in/3.jpg")
    assert red_cli("remove", "in", "in/out").stderr == "3 done\n"
    assert red_cli("remove", "in", "in/out").stderr == "3 up to date\n"
    Path("in/out/1.png").unlink()
    put("in/2.jpg")
    assert red_cli("remove", "in", "in/out").stderr == "2 done, 1 up to date\n"
    assert red_cli("remove", "in", "in/out", "--crop").stderr == "3 done\n"
    assert red_cli("mask", "in", "in/out", "--crop").stderr == "3 done\n"


@pytest.mark.parametrize("edit", [lambda data: data[:50], lambda data: data[::-1]])
def test_a_retouched_result_is_not_replaced_unasked(red_cli, edit):
    put("in/1.jpg")
    red_cli("remove", "in", "out")
    retouched = edit(Path("out/1.png").read_bytes())
    put("out/1.png", data=retouched)
    assert "--overwrite" in red_cli("remove", "in", "out", "--crop", status=1).stderr
    assert Path("out/1.png").read_bytes() == retouched
    red_cli("remove", "in", "out", "--overwrite")
    assert results() == {"1.png": 40}


@pytest.mark.parametrize(
    "words",
    [
        ["in/a.png", "in/a.png", "--overwrite"],
        ["in/a.png", "link.png", "--overwrite"],
        ["in/a.png", "in/b.png", "in", "--overwrite"],
        ["in", "in", "--overwrite"],
        ["in/a.png", "in/b.png"],  # What `cutaway remove in/*.png` expands to.
        ["-", "in/b.png"],
    ],
)
def test_no_photo_is_overwritten(words, red_cli):
    put("in/a.png", "in/b.png")
    Path("link.png").symlink_to("in/a.png")
    before = {path: path.read_bytes() for path in Path("in").glob("*.png")}
    red_cli("remove", *words, status=1, input=saved(scene()))
    assert {path: path.read_bytes() for path in Path("in").glob("*.png")} == before


def test_a_bad_file_sets_the_exit_code_and_the_report_is_only_text(red_cli):
    put("=in/good.jpg", '=in/é\x1b[2J,"\n.jpg', os.fsdecode(b"=in/\xff.jpg"))
    put("=in/bad\x1b.jpg", "=in/notes.txt", data=b"%PDF")
    said = red_cli("remove", "=in", "out", "--report", "out/report.csv", status=1).stderr
    assert "3 done, 1 failed, 1 ignored" in said
    assert "\x1b" not in said
    with Path("out/report.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert sorted(row["status"] for row in rows) == ["done", "done", "done", "failed", "ignored"]
    assert all(0 <= float(row["uncertainty"]) <= 1 for row in rows if row["status"] == "done")
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["b.png", "--fill", "0"], "--fill"),
        (["b.gif"], ".webp"),
        (["b.png", "--format", "jpeg"], "--format"),
        (["b.png", "--weights", "no.pth"], "--weights"),
    ],
)
def test_a_wrong_flag_is_named(words, named, red_cli):
    put("a.jpg")
    assert named in red_cli("remove", "a.jpg", *words, status=2).stderr


def test_a_wrong_variable_is_named(cli, monkeypatch):
    monkeypatch.setenv("CUTAWAY_MAX_MEGABYTES", "lots")
    assert "CUTAWAY_MAX_MEGABYTES" in cli("serve", status=2).stderr


def test_help_imports_no_heavy_library():
    code = "import sys, cutaway.cli; print({'numpy', 'PIL', 'torch', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
