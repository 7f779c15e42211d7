"""Converted graphs, kept between launches because converting one takes several seconds."""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import openvino

from cutaway_model.errors import ModelError

log = logging.getLogger(__name__)

# Raise this when the same checkpoint should convert to a different graph.
GRAPH_VERSION = 1


@contextmanager
def converted_graph(checkpoint: Path, sha256: str, cache: Path) -> Iterator[Path]:
    """Yield the checkpoint's graph. If `cache` cannot be written, it lasts only for the block."""
    entry = cache / f"{sha256[:32]}-{GRAPH_VERSION}-openvino-{openvino.__version__.split('-')[0]}"
    if os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises in a folder that cannot be entered)
        yield entry / "graph.xml"
        return
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    writable = os.access(cache, os.W_OK | os.X_OK) and cache.is_dir()
    log.warning(
        "Compiling %s for this CPU%s.",
        checkpoint.name,
        ", once" if writable else f": cannot keep it in {cache}",
    )
    with tempfile.TemporaryDirectory(dir=cache if writable else None) as scratch:
        staged = Path(scratch, entry.name)
        staged.mkdir()
        _convert(checkpoint, staged / "graph.xml")
        if writable:
            with suppress(OSError):  # Another process got there first.
                staged = staged.rename(entry)
        yield staged / "graph.xml"


def _convert(checkpoint: Path, graph: Path) -> None:
    # -P keeps the working directory, and so the user's own modules, off the import path.
    command = [sys.executable, "-P", "-m", "cutaway_model.runtimes.convert", checkpoint, graph]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)  # type: ignore[arg-type]
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise ModelError(
            lines[-1] if lines else f"Compiling {checkpoint} stopped with status {done.returncode}."
        )
