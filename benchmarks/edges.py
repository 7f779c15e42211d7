"""Edge error against a plain resize, on composites with known alpha."""

from collections import defaultdict
from pathlib import Path

import click
import cv2
import numpy as np

from composites import Composite, composites
from cutaway import Options, Remover
from cutaway_model.preprocess import Pixels, stretch

BAND = 0.005  # Of the width, on each side of the true outline.


def errors(truth: Composite, cutout: Pixels) -> tuple[float, float]:
    """Mean error in the band, out of 255: of alpha, and of colour over black and over white."""
    solid = (truth.alpha > 0.5).astype(np.uint8)
    reach = np.ones((2 * round(BAND * solid.shape[1]) + 1,) * 2, np.uint8)
    band = cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, reach) > 0
    found, alpha = cutout[band].astype(np.float32), truth.alpha[band][:, None]
    alpha_error = found[:, 3:] - 255 * alpha
    on_black = found[:, :3] * found[:, 3:] / 255 - truth.colour[band] * alpha
    return np.abs(alpha_error).mean(), (
        np.abs(on_black).mean() + np.abs(on_black - alpha_error).mean()
    ) / 2


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="best")
@click.option("--count", default=24)
@click.option(
    "--skip", default=100, help="Subjects to pass over: the refiner was tuned on the first."
)
def main(data: Path, model: str, count: int, skip: int) -> None:
    print(
        "| Size | Kind | Alpha: resize | Cutaway | Colour: resize | Cutaway |\n" + "|---" * 6 + "|"
    )
    with Remover() as remover:
        for megapixels in (2, 12):
            found = defaultdict(list)
            for truth in composites(data, count, megapixels, skip):
                coarse = remover.models.batcher(model).submit(stretch(truth.photo, 320)).result()
                alpha = cv2.convertScaleAbs(cv2.resize(coarse, truth.alpha.shape[::-1]), alpha=255)
                plain = errors(truth, np.dstack([truth.photo, alpha]))
                ours = errors(
                    truth, np.asarray(remover.remove(truth.photo, Options(model=model)).to_image())
                )
                found[truth.kind].append((plain[0], ours[0], plain[1], ours[1]))
            for kind, rows in found.items():
                print(
                    f"| {megapixels} MP | {kind} |", *(f"{mean:.1f} |" for mean in np.mean(rows, 0))
                )


if __name__ == "__main__":
    main()
