"""Decoding every pair once, into a memory-mapped file that all loader processes share."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cutaway_model.errors import ModelError
from cutaway_model.preprocess import Pixels, resize
from cutaway_model.training.pairs import Pair

PairReader = Callable[[Pair], Pixels]
"""Gives a photo with its mask as a fourth channel, or raises `ModelError` naming the file."""


@dataclass(frozen=True)
class Samples:
    """RGB + mask arrays (H, W, 4), by index. `entries` holds (name, offset, height, width)."""

    path: Path
    entries: Sequence[tuple[str, int, int, int]]
    digest: str

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Pixels:
        _, offset, height, width = self.entries[index]
        return np.asarray(np.memmap(self.path, np.uint8, "r", offset, (height, width, 4)))

    def split(self, share: float) -> tuple["Samples", "Samples"]:
        """Training and validation sets, chosen by a hash of each name so that all runs agree."""
        ranked = sorted(self.entries, key=lambda entry: hashlib.sha256(ascii(entry[0]).encode()).digest())
        held = max(1, round(share * len(ranked)))
        if held >= len(ranked):
            raise ModelError(f"{len(ranked)} usable pairs are too few to train and validate on.")
        return Samples(self.path, ranked[held:], self.digest), Samples(self.path, ranked[:held], self.digest)


def prepare_samples(
    pairs: Sequence[Pair], read: PairReader, path: Path, longest_side: int, threads: int
) -> tuple[Samples, list[str]]:
    """Write the readable pairs to `path`, and return a line for each of the others."""

    def shrunk(pair: Pair) -> Pixels | ModelError:
        try:
            sample = read(pair)
        except ModelError as error:
            return error
        scale = min(1, longest_side / max(sample.shape[:2]))
        height, width = (max(1, round(side * scale)) for side in sample.shape[:2])
        return resize(sample, width, height)

    entries, problems, digest = [], [], hashlib.sha256()
    with path.open("wb") as file, ThreadPoolExecutor(threads) as pool:
        results = tqdm(pool.map(shrunk, pairs), "Reading", len(pairs), leave=False, disable=None)
        for pair, sample in zip(pairs, results, strict=True):
            if isinstance(sample, ModelError):
                problems.append(str(sample))
                continue
            entries.append((pair.name, file.tell(), sample.shape[0], sample.shape[1]))
            file.write(sample.data)
            digest.update(sample.data)
    return Samples(path, entries, digest.hexdigest()), problems
