"""The CUDA runtime against eager FP32, and the service against a one-photo-at-a-time loop."""

from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from PIL import Image

from client import Upload, median_ms
from cutaway_model.checkpoint import load_checkpoint
from cutaway_model.runtimes.pytorch import TorchRuntime
from cutaway_weights import bundled_checkpoints
from server import SERVE, running_server

HERE = Path(__file__).parent
PHOTO = HERE.parent / "docs/images/astronaut.jpg"


@torch.inference_mode()
def eager(model: torch.nn.Module, photos: np.ndarray, device: str) -> np.ndarray:
    return model(torch.from_numpy(photos).to(device)).cpu().numpy()


@click.command(help=__doc__)
@click.option("--device", default="cuda", help="cpu rehearses the benchmark, in FP32.")
@click.option("--batch", "batches", multiple=True, default=[1, 8, 32, 64])
@click.option("--requests", default=2000)
def main(device: str, batches: tuple[int, ...], requests: int) -> None:
    for name, path in bundled_checkpoints().items():
        model = load_checkpoint(path).to(device)
        runtime = TorchRuntime(path, device, full_precision=device == "cpu", max_batch=max(batches))
        square = np.asarray(Image.open(PHOTO).resize((runtime.info.input_size,) * 2))
        for size in batches:
            photos = np.stack([square] * size)
            runs = partial(eager, model, photos, device), partial(runtime.predict, list(photos))
            plain, ours = (1000 * size / median_ms(run, 10) for run in runs)
            error = np.abs(runs[0]() - runs[1]()).mean()
            print(
                f"{name}, batch {size}: eager {plain:.0f}/s, runtime {ours:.0f}/s, MAE {error:.4f}"
            )
    for name, words in {
        "Cutaway": (*SERVE[:-1], "--device", device, "--port"),
        "plain loop": (str(HERE / "plain_server.py"), device),
    }.items():
        with running_server(words) as server:
            rate = Upload(
                f"{server.url}/remove-background", {"file": PHOTO.read_bytes()}
            ).per_second(64, requests)
            print(f"{name}: {rate:.0f} photos/s through HTTP")


if __name__ == "__main__":
    main()
