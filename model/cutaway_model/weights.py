"""Finding weight files, without loading them."""

import hashlib
from pathlib import Path

from cutaway_model.errors import ModelError
from cutaway_weights import bundled_checkpoints


def locate(name: str) -> Path:
    """The file for a bundled model's name or for a path. Never pass it a client's text."""
    bundled = bundled_checkpoints()
    path = bundled.get(name, Path(name))
    if not path.is_file():
        raise ModelError(f"{name} is neither a file nor a bundled model ({', '.join(bundled)}).")
    return path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
