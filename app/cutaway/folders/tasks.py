"""Deciding which result file each input gets."""

import itertools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cutaway.errors import InvalidOptionError
from cutaway.options import Format
from cutaway_model.files import is_image_file, list_files

SUFFIXES = {"png": ".png", "webp": ".webp", "jpeg": ".jpg"}


class Task(NamedTuple):
    source: Path
    target: Path


def plan_tasks(inputs: Sequence[Path], out: Path, format: Format) -> tuple[list[Task], list[Path]]:
    """Mirror files and folders under `out`. Also return the files in them that are not images."""
    out = out.resolve()
    if out.exists() and not out.is_dir():
        raise InvalidOptionError(
            f"{out} is a file. With a folder or several inputs, the last name must be a folder."
        )
    inputs = [
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in inputs
    ]
    if out in inputs:
        raise InvalidOptionError(
            "The results need a folder of their own, or the next run would take them for photos."
        )
    sources: dict[Path, bool] = {}
    for path in inputs:
        sources |= (
            {file: is_image_file(file) for file in list_files(path, out)}
            if path.is_dir()
            else {path: True}
        )
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in inputs])
    photos = sorted(path for path, is_photo in sources.items() if is_photo)
    names = _distinct_names([path.relative_to(root) for path in photos], SUFFIXES[format])
    tasks = [Task(photo, out / name) for photo, name in zip(photos, names, strict=True)]
    return tasks, [path for path, is_photo in sources.items() if not is_photo]


def _distinct_names(paths: Sequence[Path], suffix: str) -> list[Path]:
    """`1.jpg` becomes `1.png`, unless `1.webp` is there too: then `1.jpg.png` and `1.webp.png`.

    Letter case is ignored, as some file systems ignore it.
    """

    def key(path: Path) -> str:
        return str(path).casefold()

    wanted = Counter(key(path.with_suffix(suffix)) for path in paths)
    taken = {name for name, count in wanted.items() if count == 1}
    names = []
    for path in paths:
        name = path.with_suffix(suffix)
        if wanted[key(name)] > 1:
            tails = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
            choices = (path.with_name(f"{path.name}{tail}{suffix}") for tail in tails)
            name = next(choice for choice in choices if key(choice) not in taken)
            taken.add(key(name))
        names.append(name)
    return names
