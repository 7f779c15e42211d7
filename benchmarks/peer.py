"""PNG cutouts from Cutaway and from rembg's server with u2netp, in turn, on the same photos."""

import statistics
from pathlib import Path

import click
from matplotlib.figure import Figure

from client import Upload, median_ms

PEER = "rembg u2netp"


@click.command(help=__doc__)
@click.argument("photos", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--peer", required=True, help="rembg's address, such as http://127.0.0.1:7000.")
@click.option("--url", default="http://127.0.0.1:8000", help="Cutaway's address.")
@click.option("--model", "models", multiple=True, default=["best", "fast"])
@click.option(
    "--rounds", default=5, help="Turns that each server gets, of three timed requests each."
)
@click.option("--clients", default=8, help="For throughput; 0 skips it.")
@click.option("--chart", type=click.Path(path_type=Path), help="Draw the times to this PNG file.")
def main(
    photos: tuple[Path, ...],
    peer: str,
    url: str,
    models: tuple[str, ...],
    rounds: int,
    clients: int,
    chart: Path | None,
) -> None:
    print("| Photo | Server | Median ms | Ratio | Photos/s | Ratio |\n" + "|---" * 6 + "|")
    medians = {}
    for photo in photos:
        file = {"file": photo.read_bytes()}
        uploads = {PEER: Upload(f"{peer}/api/remove", file, {"model": "u2netp"})}
        uploads |= {
            model: Upload(f"{url}/remove-background", file, {"model": model}) for model in models
        }
        turns = [[median_ms(upload.fetch, 3) for upload in uploads.values()] for _ in range(rounds)]
        times = dict(zip(uploads, map(statistics.median, zip(*turns, strict=True)), strict=True))
        # About five seconds of work for each, and at least two requests a client.
        rates = {
            name: upload.per_second(clients, max(2 * clients, round(5000 / times[name])))
            for name, upload in uploads.items()
            if clients
        }
        for name, ms in times.items():
            load = f"{rates[name]:.1f} | {rates[name] / rates[PEER]:.1f}" if clients else " | "
            print(
                f"| {photo.stem} | {name} | {ms:.0f} | {times[PEER] / ms:.1f} | {load} |",
                flush=True,
            )
        medians[photo.stem] = times
    if chart:
        draw(medians, chart)


def draw(medians: dict[str, dict[str, float]], path: Path) -> None:
    figure = Figure((8, 1.15 * len(medians) + 0.3), layout="constrained")
    for axes, (photo, times) in zip(
        figure.subplots(len(medians), squeeze=False)[:, 0], medians.items(), strict=True
    ):
        bars = axes.barh(
            list(times), list(times.values()), color=["#aaa49b"] + ["#cc400a"] * len(times)
        )
        axes.bar_label(bars, fmt="%.0f ms", padding=4)
        axes.set(xticks=[], xlim=(0, 1.12 * times[PEER]), frame_on=False)
        axes.set_title(photo, loc="left", fontsize=10, fontweight="bold")
        axes.tick_params(length=0)
        axes.invert_yaxis()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main()
