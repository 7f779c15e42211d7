"""Draw the README's picture and the gallery, from scikit-image's public-domain photos."""

import io
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from skimage import data

from client import Upload
from cutaway import Options, Remover

GREEN, CELL = "#1fae5b", (300, 220)


def on(cutout: Image.Image, backdrop: str | Image.Image) -> Image.Image:
    behind = Image.new("RGBA", cutout.size, backdrop) if isinstance(backdrop, str) else backdrop
    return Image.alpha_composite(behind, cutout).convert("RGB")


def before_and_after(remover: Remover) -> Image.Image:
    photo = data.astronaut()
    squares = np.add.outer(np.arange(512) // 16, np.arange(512) // 16) % 2
    checks = Image.fromarray((255 - 36 * squares).astype(np.uint8)).convert("RGBA")
    finished = remover.remove(photo, Options(background="#1d4e89", shadow=50)).to_image()
    panels = [photo, on(remover.remove(photo).to_image(), checks), finished.convert("RGB")]
    return Image.fromarray(np.hstack(panels)).resize((1080, 360), Image.Resampling.LANCZOS)


def gallery(remover: Remover, peer: str) -> Image.Image:
    drawing = np.where(data.horse(), 250, 30).astype(np.uint8)
    photos = [
        data.astronaut(),
        data.coffee(),
        data.chelsea(),
        data.camera(),
        drawing,
        data.rocket(),
    ]
    titles = ["photo", "best, on black", "best", "fast", "rembg u2netp"]
    sheet = Image.new("RGB", (len(titles) * CELL[0], 30 + len(photos) * CELL[1]), "white")
    for column, title in enumerate(titles):
        ImageDraw.Draw(sheet).text(
            ((column + 0.5) * CELL[0], 15), title, "black", ImageFont.load_default(17), "mm"
        )
    for row, pixels in enumerate(photos):
        photo, file = Image.fromarray(pixels).convert("RGB"), io.BytesIO()
        photo.save(file, "PNG")
        best, fast = (
            remover.remove(photo, Options(model=name)).to_image() for name in ("best", "fast")
        )
        theirs = Upload(
            f"{peer}/api/remove", {"file": file.getvalue()}, {"model": "u2netp"}
        ).fetch()
        cells = [
            photo,
            on(best, "black"),
            *(on(cutout, GREEN) for cutout in (best, fast, Image.open(io.BytesIO(theirs)))),
        ]
        for column, cell in enumerate(cells):
            fitted = ImageOps.pad(cell, (CELL[0] - 6, CELL[1] - 6), color="white")
            sheet.paste(fitted, (column * CELL[0] + 3, 30 + row * CELL[1]))
    return sheet


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--peer", required=True, help="rembg's address.")
def main(folder: Path, peer: str) -> None:
    with Remover() as remover:
        before_and_after(remover).save(folder / "before-after.jpg", quality=88)
        gallery(remover, peer).save(folder / "gallery.jpg", quality=85)


if __name__ == "__main__":
    main()
