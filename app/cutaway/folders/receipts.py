"""Notes of how results were made, to tell our files from a user's and fresh from stale."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from pydantic import BaseModel, ValidationError

from cutaway_model.files import replacing


class Receipt(BaseModel):
    """`request` is a hash of the input, options and model; the rest describes the result."""

    request: str
    size: int
    checksum: int
    uncertainty: float
    has_subject: bool

    def matches(self, target: Path) -> bool:
        """Whether the file is byte for byte what we wrote."""
        return crc32(target.read_bytes()) == self.checksum


@dataclass(frozen=True)
class Receipts:
    """One small file per result, so that workers on many machines never write to the same one.

    Results are known by their path from `root`, so that moving the two together keeps them.
    """

    folder: Path
    root: Path

    def find(self, target: Path) -> Receipt | None:
        """The receipt for `target`, unless its size has changed. It does not read the file."""
        try:
            receipt = Receipt.model_validate_json(self._path(target).read_bytes())
            return receipt if receipt.size == target.stat().st_size else None
        except (OSError, ValidationError):
            return None

    def keep(self, target: Path, receipt: Receipt) -> None:
        # Without its receipt a result is still right; a later run just asks before replacing it.
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(target)) as partial:
                partial.write_text(receipt.model_dump_json())

    def _path(self, target: Path) -> Path:
        return (
            self.folder
            / hashlib.sha256(os.fsencode(target.relative_to(self.root))).hexdigest()[:32]
        )
