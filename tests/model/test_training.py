import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from cutaway_model.checkpoint import load_checkpoint
from cutaway_model.training.recipe import load_recipe
from cutaway_model.training.trainer import Trainer
from cutaway_weights import bundled_checkpoints
from support import CUTAWAY, free_port, wait_for, write_pairs

TINY = [
    "--set",
    "preprocessing.size=32",
    "--set",
    "batch_size=4",
    "--set",
    "mixed_precision=false",
    "--threads",
    "1",
    "--device",
    "cpu",
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("data"), 14)


def history(run):
    with (run / "metrics.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def test_the_tutorial_recipe_learns_and_leaves_a_whole_run(cli, data, tmp_path):
    cli(
        "train",
        data,
        "--out",
        "run",
        "--recipe",
        "tutorial",
        *TINY,
        "--set",
        "epochs=8",
        "--set",
        "validate_every_epochs=4",
        "--set",
        "optimiser.learning_rate=3e-3",
    )
    rows = history(tmp_path / "run")
    assert rows[-1]["train_loss"] < rows[0]["train_loss"]
    assert {path.name for path in (tmp_path / "run").iterdir()} == {
        "model.safetensors",
        "state.pt",
        "metrics.csv",
        "curves.png",
        "samples.png",
    }
    assert load_checkpoint(tmp_path / "run/model.safetensors").spec.recipe["keep_best_by"] == "iou"


@pytest.mark.parametrize("optimiser", ["muon", "adamw"])
def test_a_killed_run_resumes_to_the_same_result(optimiser, cli, data, tmp_path):
    words = [
        "train",
        data,
        "--recipe",
        "paper",
        *TINY,
        "--set",
        "epochs=4",
        "--set",
        f"optimiser.name='{optimiser}'",
        "--out",
    ]
    with subprocess.Popen([*CUTAWAY, *words, "broken"], stderr=subprocess.DEVNULL) as process:
        wait_for(
            lambda: (
                (tmp_path / "broken/metrics.csv").exists() and len(history(tmp_path / "broken")) > 1
            ),
            240,
        )
        process.kill()
    assert len(history(tmp_path / "broken")) < 4
    for run in ("broken", "whole"):
        cli(*words, run)
    assert history(tmp_path / "broken") == history(tmp_path / "whole")
    assert (tmp_path / "broken/model.safetensors").read_bytes() == (
        tmp_path / "whole/model.safetensors"
    ).read_bytes()


def test_fine_tuning_starts_from_the_given_weights_and_can_be_judged(cli, data, tmp_path):
    before = bundled_checkpoints()["fast"].read_bytes()
    cli(
        "train",
        data,
        "--from",
        "fast",
        "--out",
        "run",
        "--set",
        "epochs=1",
        "--set",
        "batch_size=4",
        "--set",
        "teacher='fast'",
    )
    assert [row["epoch"] > 0 for row in history(tmp_path / "run")] == [False, True]
    assert bundled_checkpoints()["fast"].read_bytes() == before
    scores = json.loads(
        cli(
            "evaluate", data, "--weights", "run/model.safetensors", "--json", "--worst", "worst.png"
        ).stdout
    )
    assert scores["pairs"] == 14
    assert scores["iou"] > 0.5
    assert (tmp_path / "worst.png").stat().st_size


def test_a_run_never_takes_over_other_files(cli, data, tmp_path):
    words = ["train", data, "--recipe", "paper", *TINY, "--set", "epochs=0.3", "--out"]
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/model.safetensors").write_text("precious")
    assert "holds other files" in cli(*words, "mine", status=1).stderr
    assert (tmp_path / "mine/model.safetensors").read_text() == "precious"

    cli(*words, "run")
    assert "other recipe" in cli(*words, "run", "--set", "seed=5", status=1).stderr
    (tmp_path / "run/state.pt").write_bytes(b"junk")
    assert "Cannot resume" in cli(*words, "run", status=1).stderr


def test_bad_files_are_named_before_training_starts(cli, tmp_path):
    data = write_pairs(tmp_path / "data", 8)
    (data / "masks/0.png").unlink()
    (data / "images/1.jpg").write_text("<html>")
    words = ["train", data, "--recipe", "paper", *TINY, "--set", "epochs=0.5", "--out", "run"]
    said = cli(*words, status=1).stderr
    assert "0.jpg: a photo without a mask" in said
    assert "1.jpg: The file is an HTML page" in said
    assert "Kept epoch" in cli(*words, "--skip-bad").stdout


def test_two_processes_train_together(data, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    words = ["train", data, "--recipe", "tutorial", *TINY, "--set", "epochs=2", "--out", tmp_path]
    done = subprocess.run(
        [*torchrun, "-m", "cutaway", *words],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Kept epoch") == 1
    assert torch.load(tmp_path / "state.pt")["progress"]["step"] == 6


def test_one_command_makes_the_ablation_table(cli, data, tmp_path):
    table = cli(
        "compare",
        "ablation",
        data,
        data,
        "--out",
        "tables",
        "--seeds",
        "1",
        *TINY,
        "--set",
        "epochs=0.3",
    ).stdout
    rows = [line.split(" | ")[0] for line in table.splitlines() if line.startswith("|")]
    assert rows[2:] == ["| plain", "| scca", "| plain+c2", "| scca+c2"]
    assert all(
        (tmp_path / "tables" / f"ablation{end}").exists()
        for end in (".md", "-curves.png", "-masks.png")
    )


@pytest.mark.parametrize(("size", "consulted"), [(32, False), (64, True)])
def test_a_teacher_changes_the_loss_except_on_very_small_inputs(size, consulted):
    recipe = load_recipe("paper", ["preprocessing.size=64", "mixed_precision=false"])
    batch = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (2, size, size, 4), "uint8"))
    fast = bundled_checkpoints()["fast"]
    alone, taught = (
        Trainer(load_checkpoint(fast), recipe, 1, torch.device("cpu"), teacher).step(batch)
        for teacher in (None, load_checkpoint(fast))
    )
    assert (alone != taught) == consulted


def test_a_blend_lies_between_the_start_and_the_trained_weights():
    recipe = load_recipe("finetune", ["blend_start=0.25", "mixed_precision=false"])
    start, model = (load_checkpoint(bundled_checkpoints()["fast"]) for _ in range(2))
    trainer = Trainer(model, recipe, 1, torch.device("cpu"))
    trainer.step(
        torch.from_numpy(np.random.default_rng(0).integers(0, 256, (2, 64, 64, 4), "uint8"))
    )
    before, after, blend = (
        each.network.sides[0].weight for each in (start, model, trainer.candidate())
    )
    assert not torch.equal(before, after)
    torch.testing.assert_close(blend, 0.25 * before + 0.75 * after, rtol=0, atol=1e-7)
