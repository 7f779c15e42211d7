"""Listing images and writing files atomically, for training and for the folder commands."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".mpo",
        ".png",
        ".apng",
        ".webp",
        ".heic",
        ".heif",
        ".hif",
        ".avif",
        ".tif",
        ".tiff",
        ".gif",
        ".bmp",
    ]
)


def list_files(folder: Path, skip: Path | None = None) -> list[Path]:
    """Files under `folder`, except hidden ones and those under `skip`.

    A link to a folder is not entered.
    """
    skipped = skip.resolve() if skip else None
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir() or path.is_symlink():
            found.append(path)
        elif path.resolve() != skipped:
            found += list_files(path, skip)
    return found


def is_image_file(path: Path) -> bool:
    """Whether it has an image's extension, or none. Only decoding tells what it really is."""
    return (path.suffix.lower() in IMAGE_SUFFIXES or not path.suffix) and (
        path.is_file() or not path.exists()
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it into place if the block succeeds."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a regular file, so it is not replaced.")
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
