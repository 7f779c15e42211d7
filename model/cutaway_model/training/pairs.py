"""Finding photos and their masks in folders as people keep them."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cutaway_model.errors import ModelError
from cutaway_model.files import is_image_file, list_files

MASK_FOLDER = re.compile(r"(^|[-_ ])(masks?|gts?|labels?|alphas?|mattes?|annotations?|truth)$")
PHOTO_FOLDER = re.compile(r"(^|[-_ ])(images?|imgs?|photos?|jpegimages)$")
MASK_SUFFIX = re.compile(r"[-_.](mask|gt|alpha|matte)$")


class Pair(NamedTuple):
    """A photo and its mask. Without a mask, the photo is a cutout whose alpha is the mask."""

    name: str
    photo: Path
    mask: Path | None


def find_pairs(folder: Path, masks: Path | None = None) -> tuple[list[Pair], list[str]]:
    """Return the pairs under `folder`, and a line for each file that has no single partner.

    `folder` holds a photo folder and a mask folder, photos whose masks are in `masks`, or cutouts.
    """
    for given in filter(None, (folder, masks)):
        if not given.is_dir():
            raise ModelError(f"{given} is not a folder.")
    if masks is None:
        masks = _subfolder(folder, MASK_FOLDER, "mask")
        if masks is not None:
            folder = _subfolder(folder, PHOTO_FOLDER, "photo") or folder
    photos = _by_name(folder, skip=masks)
    truths = _by_name(masks) if masks else {}
    for name in truths.keys() - photos.keys():
        if (plain := MASK_SUFFIX.sub("", name)) in photos:
            truths[plain] = truths.get(plain, []) + truths.pop(name)

    pairs, problems = [], []
    for name in sorted(photos.keys() | truths.keys()):
        found, truth = photos.get(name, []), truths.get(name, [])
        if len(found) > 1 or len(truth) > 1:
            problems.append(f"{', '.join(map(str, found + truth))}: the same name more than once")
        elif not found:
            problems.append(f"{truth[0]}: a mask without a photo")
        elif masks and not truth:
            problems.append(f"{found[0]}: a photo without a mask")
        else:
            pairs.append(Pair(name, found[0], truth[0] if truth else None))
    if not pairs and not problems:
        raise ModelError(f"{folder} holds no images.")
    return pairs, problems


def _subfolder(folder: Path, pattern: re.Pattern[str], kind: str) -> Path | None:
    found = [
        path for path in folder.iterdir() if path.is_dir() and pattern.search(path.name.lower())
    ]
    if len(found) > 1:
        names = ", ".join(sorted(path.name for path in found))
        raise ModelError(f"{folder} has several {kind} folders ({names}). Name the two to use.")
    return found[0] if found else None


def _by_name(folder: Path, skip: Path | None = None) -> dict[str, list[Path]]:
    named = defaultdict(list)
    for path in filter(is_image_file, list_files(folder, skip)):
        named[path.relative_to(folder).with_suffix("").as_posix().casefold()].append(path)
    return dict(named)
