"""Large photos with known alpha, made from the small pairs of a data set such as DUTS-TR."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cutaway.datasets import read_sample
from cutaway_model.preprocess import Pixels
from cutaway_model.training.samples import ranked_pairs

Floats = NDArray[np.float32]
KINDS = ("plain", "textured", "hair", "same colour")


class Composite(NamedTuple):
    kind: str
    photo: Pixels
    alpha: Floats
    colour: Pixels


def composites(data: Path, count: int, megapixels: float, skip: int = 0) -> Iterator[Composite]:
    """Subjects come from the head of the validation split, which the models never trained on."""
    pairs = ranked_pairs(data)
    width = round((megapixels * 1e6 * 4 / 3) ** 0.5)
    size = width, width * 3 // 4
    for index in range(skip, skip + count):
        random = np.random.default_rng(index)
        sample, other = (read_sample(*pairs[at][1:], 10**8) for at in (index, -index - 1))
        kind = KINDS[index % len(KINDS)]
        alpha = _outline(sample[..., 3], size, random, hairy=kind == "hair")
        texture = _tiled(other[: len(other) // 4, :, :3], size)
        fine = texture - cv2.GaussianBlur(texture, (0, 0), width / 400)
        colour = (
            cv2.resize(_spread_colour(sample), size, interpolation=cv2.INTER_CUBIC) + fine[::-1] / 2
        )
        if kind == "same colour":
            behind = cv2.resize(_spread_colour(sample, blur=4), size) + fine / 2
        elif kind == "plain":
            behind = np.broadcast_to(random.uniform(0, 255, 3), colour.shape)
        else:
            behind = texture if kind == "textured" else texture - fine
        colour = colour.clip(0, 255)
        photo = (
            behind
            + alpha[..., None] * (colour - behind)
            + 2 * random.standard_normal(colour.shape, np.float32)
        )
        yield Composite(
            kind,
            photo.round().clip(0, 255).astype(np.uint8),
            alpha,
            colour.round().astype(np.uint8),
        )


def _outline(mask: Pixels, size: tuple[int, int], random: Generator, *, hairy: bool) -> Floats:
    """The mask, enlarged, with bumps finer than the network's grid and perhaps strands of hair."""
    smooth = cv2.resize(
        cv2.GaussianBlur(mask / np.float32(255), (0, 0), 1), size, interpolation=cv2.INTER_CUBIC
    )
    bumps = cv2.resize(
        random.standard_normal((450, 600), np.float32), size, interpolation=cv2.INTER_CUBIC
    )
    solid = (smooth + 0.06 * bumps > 0.5).astype(np.uint8) * 255
    if hairy:
        rows, columns = np.nonzero(np.abs(smooth[1:-1, 1:-1] - 0.6) < 0.02)
        for at in random.integers(len(rows), size=1500):
            root = np.array([columns[at], rows[at]])
            strand = (
                root
                + np.cumsum(random.normal(random.normal(0, 1, 2), 0.4, (4, 2)), 0) * size[0] / 600
            )
            cv2.polylines(
                solid, [np.vstack([root, strand]).astype(np.int32)], False, 255, 1, cv2.LINE_AA
            )
    return np.asarray(cv2.GaussianBlur(solid / np.float32(255), (0, 0), max(0.7, size[0] / 3000)))


def _spread_colour(sample: Pixels, blur: float = 0) -> Floats:
    """The subject's colours, carried outward so that none of its old background is left."""
    inside = cv2.erode((sample[..., 3] > 127).astype(np.float32), np.ones((3, 3)))[..., None]
    weighted = np.dstack([sample[..., :3] * inside, inside])
    spread = sum(
        cv2.GaussianBlur(weighted, (0, 0), sigma) / sigma**4 for sigma in (blur or 1.5, 8, 40)
    )
    spread = spread + (0 if blur else 100) * weighted + 1e-12
    return np.asarray(spread[..., :3] / spread[..., 3:], np.float32)


def _tiled(patch: Pixels, size: tuple[int, int]) -> Floats:
    """A patch mirrored over the whole picture, so that it has detail at the picture's own scale."""
    zoom = np.array([[size[0] / 1000, 0, 0], [0, size[0] / 1000, 0]])
    return np.asarray(
        cv2.warpAffine(np.ascontiguousarray(patch), zoom, size, borderMode=cv2.BORDER_REFLECT),
        np.float32,
    )
