"""Mending the network's map on its own grid: stray pieces go, and bridged gaps open."""

import cv2
import numpy as np
from numpy.typing import NDArray

from cutaway_model.preprocess import Pixels
from cutaway_model.runtimes.base import Probabilities

# Colour distances are per channel, out of 255.
PLAIN = 5  # The most that a plain backdrop deviates.
ALIKE = 12  # A cell this near the backdrop's colour may be backdrop,
UNLIKE = 50  # if the subject round it is mostly this far from it,
DOUBTED = 0.97  # and the network's probability is under this.
REACH = 4  # In cells: how far round counts as near.
CLEARED = 0.1
SURE_PART = 0.8


def sure_parts(probabilities: Probabilities) -> Pixels:
    """1 on each connected piece of the mask that the network is sure of somewhere."""
    return _pieces_holding(probabilities > 0.5, probabilities > SURE_PART)


def with_gaps_open(view: Pixels, probabilities: Probabilities) -> Probabilities:
    """Clear narrow gaps that show a plain backdrop.

    White parts of a subject on white stay: they are wide, or the network is sure of them.
    """
    subject = probabilities > 0.5
    rim = spread(subject.view(np.uint8), REACH) - spread(subject.view(np.uint8), 1)
    rim &= probabilities < 0.02
    colour, deviation = cv2.meanStdDev(view, mask=rim)
    if deviation.max() > PLAIN or not rim.any():
        return probabilities
    alike, near = (
        cv2.inRange(view, colour - reach, colour + reach) > 0 for reach in (ALIKE, UNLIKE)
    )
    votes = np.where(near, np.int16(-1), np.int16(1)) * subject
    contrasting = cv2.boxFilter(votes, -1, (2 * REACH + 1,) * 2, normalize=False) > 0
    gaps = subject & alike & contrasting & (probabilities < DOUBTED)
    # Only those that lead to known background: an enclosed one may be an eye or a letter.
    gaps &= _pieces_holding(gaps | ~subject, ~subject).view(bool)
    return np.where(gaps, np.float32(CLEARED), probabilities)


def spread(mask: Pixels, distance: int) -> Pixels:
    return np.asarray(cv2.dilate(mask, np.ones((2 * distance + 1,) * 2, np.uint8)))


def _pieces_holding(mask: NDArray[np.bool_], seeds: NDArray[np.bool_]) -> Pixels:
    """1 on each connected piece of `mask` that has a cell of `seeds`, which lie within it."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    held = np.zeros(count, np.uint8)
    held[labels[seeds]] = 1
    return np.asarray(held.take(labels))
