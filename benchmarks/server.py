"""Starting a Cutaway server on loopback, and watching its memory. Linux only."""

import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

SERVE = ("-m", "cutaway", "serve", "--host", "127.0.0.1", "--port")


class Server(NamedTuple):
    url: str
    pid: int
    seconds_to_ready: float

    def megabytes(self, field: str = "VmRSS") -> float:
        """Resident memory now, or at its peak with `VmHWM`."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6

    def reset_peak(self) -> None:
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")


@contextmanager
def running_server(words: Sequence[str] = SERVE) -> Iterator[Server]:
    """Run Python with `words` and then a free port."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url, start = f"http://127.0.0.1:{port}", time.perf_counter()
    command = [sys.executable, *words, str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process, httpx.Client() as client:
        try:
            while not _is_ready(client, url):
                if process.poll() is not None:
                    raise RuntimeError("The server did not start.")
                time.sleep(0.05)
            yield Server(url, process.pid, time.perf_counter() - start)
        finally:
            process.terminate()


def _is_ready(client: httpx.Client, url: str) -> bool:
    try:
        return client.get(f"{url}/readyz").is_success
    except httpx.TransportError:
        return False
