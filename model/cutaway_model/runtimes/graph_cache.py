"""Converted graphs, kept between launches because converting one takes several seconds."""

import logging
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import openvino

from cutaway_model.errors import ModelError

log = logging.getLogger(__name__)

# Raise this when the same checkpoint should convert to a different graph.
GRAPH_VERSION = 2
OPENVINO_VERSION = openvino.__version__.split("-")[0]


def converted_graph(checkpoint: Path, sha256: str, precision: str, cache: Path) -> Path:
    """The checkpoint's graph.

    If `cache` lacks it and is read-only, a temporary folder stands in.
    """
    name = f"{sha256[:32]}-{precision}-{GRAPH_VERSION}-openvino-{OPENVINO_VERSION}"
    if not os.access(cache / name, os.R_OK):
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
        if not os.access(cache, os.W_OK | os.X_OK):
            cache = _private_temporary_folder()
    if not (cache / name).exists():
        log.warning("Compiling %s for this CPU, once.", checkpoint.name)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            staged = Path(scratch, name)
            staged.mkdir()
            _convert(checkpoint, staged / "graph.xml", precision)
            with suppress(OSError):  # Another process got there first.
                staged.rename(cache / name)
    return cache / name / "graph.xml"


def _private_temporary_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"cutaway-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise ModelError(
            f"{folder} is open to other users. Set CUTAWAY_CACHE_DIR to a writable folder."
        )
    return folder


def _convert(checkpoint: Path, graph: Path, precision: str) -> None:
    # -P keeps the working directory, and so the user's own modules, off the import path.
    command = [
        sys.executable,
        "-P",
        "-m",
        "cutaway_model.runtimes.convert",
        str(checkpoint),
        str(graph),
        precision,
    ]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise ModelError(
            lines[-1] if lines else f"Compiling {checkpoint} stopped with status {done.returncode}."
        )
