"""Memory, limits and behaviour under load. Each command starts its own server on loopback."""

import io
import statistics
import struct
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import Manager
from pathlib import Path
from threading import Event

import click
import httpx
import numpy as np
from PIL import Image

from client import Upload, median_ms, seconds
from server import Server, running_server

photo_argument = click.argument("photo", type=click.Path(exists=True, path_type=Path))


@click.group(help=__doc__)
def main() -> None:
    pass


def resized(photo: Path, width: int, height: int, format: str = "JPEG") -> bytes:
    file = io.BytesIO()
    Image.open(photo).resize((width, height), Image.Resampling.BILINEAR).save(file, format)
    return file.getvalue()


def upload(server: Server, data: bytes, **fields: str) -> Upload:
    return Upload(f"{server.url}/remove-background", {"file": data}, fields)


def alike(first: bytes, second: bytes) -> bool:
    """Whether two files hold the same pixels. Their compression may differ from run to run."""
    return first == second or np.array_equal(*(Image.open(io.BytesIO(f)) for f in (first, second)))


def probe(url: str, done: Event, started: Event) -> list[float]:
    times = []
    with httpx.Client() as client:
        while not done.wait(0.05):
            times.append(1000 * seconds(lambda: client.get(f"{url}/healthz").raise_for_status()))
            started.set()
    return times


@main.command()
@photo_argument
def sizes(photo: Path) -> None:
    """Launch time, and the time and memory of one photo from 12 to 120 MP and of a refusal."""
    cases = {
        "12 MP": (4000, 3000),
        "48 MP": (8000, 6000),
        "120 MP": (12650, 9486),
        "panorama": (16000, 3000),
    }
    files = {name: resized(photo, *size) for name, size in cases.items()}
    bomb = bytearray(resized(photo, 1, 1, "PNG"))
    struct.pack_into(">II", bomb, 16, 20000, 20000)
    struct.pack_into(">I", bomb, 29, zlib.crc32(bomb[12:29]))
    with running_server() as server:
        idle = server.megabytes()
        print(f"ready in {server.seconds_to_ready:.1f} s; idle {idle:.0f} MB")
        requests = {"400 MP header (refused)": upload(server, bytes(bomb)).send}
        requests["101 MB (refused)"] = upload(server, bytes(101_000_000)).send
        requests |= {name: upload(server, data).fetch for name, data in files.items()}
        for name, request in requests.items():
            server.reset_peak()
            ms = median_ms(request, 3)
            print(f"{name}: {ms:.0f} ms, peak {server.megabytes('VmHWM') - idle:.0f} MB over idle")


@main.command()
@photo_argument
@click.option("--clients", default=100)
@click.option("--each", default=3, help="Requests per client.")
def flood(photo: Path, clients: int, each: int) -> None:
    """Many clients at once, a fifth of whose uploads are cut off."""
    data = photo.read_bytes()
    with (
        running_server() as server,
        ThreadPoolExecutor(clients) as pool,
        ProcessPoolExecutor(1) as prober,
        Manager() as shared,
    ):
        good, broken = upload(server, data), upload(server, data[: len(data) // 2])
        right, started, done = good.fetch(), shared.Event(), shared.Event()

        def ask(index: int) -> str:
            status, body, _ = (good if index % 5 else broken).send()
            is_right = (
                status == 200 and alike(body, right) if index % 5 else b"damaged_image" in body
            )
            return f"{status} {'right' if is_right else 'busy' if status == 429 else 'WRONG'}"

        # In a process of its own, or it would time its own wait behind the client threads.
        probing = prober.submit(probe, server.url, done, started)
        started.wait()
        try:
            print(dict(Counter(pool.map(ask, range(clients * each)))))
        finally:
            done.set()
        probes = probing.result()
        print(f"peak {server.megabytes('VmHWM'):.0f} MB")
        print(
            f"/healthz: median {statistics.median(probes):.0f} ms,"
            f" slowest {max(probes):.0f} ms of {len(probes)}"
        )


@main.command()
@photo_argument
@click.option("--requests", default=10_000)
def soak(photo: Path, requests: int) -> None:
    """Resident memory at rest, after each tenth of many requests of mixed sizes and kinds."""
    random = np.random.default_rng(0)
    widths = [4000, 2800, 1600, 1600, *random.integers(100, 1000, 76).tolist()]
    with running_server() as server, ThreadPoolExecutor(8) as pool:
        uploads = []
        for index, width in enumerate(widths):
            data = resized(
                photo,
                width,
                int(width * random.uniform(0.6, 0.9)),
                "PNG" if index % 9 == 8 else "JPEG",
            )
            model, format = (
                "best" if index % 8 == 4 else "fast",
                "jpeg" if index % 6 == 5 else "png",
            )
            uploads.append(
                upload(
                    server, data[:-999] if index % 20 == 19 else data, model=model, format=format
                )
            )
        resident = []
        for _ in range(11):  # The first round is the warm-up.
            order = random.integers(len(uploads), size=requests // 10)
            statuses = Counter(pool.map(lambda index: uploads[index].send()[0], order))
            resident.append(server.megabytes())
            print(f"{resident[-1]:.0f} MB", dict(statuses), flush=True)
        print(f"growth after warm-up: {resident[-1] / resident[0] - 1:.1%}")


if __name__ == "__main__":
    main()
