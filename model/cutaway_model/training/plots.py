"""Pictures of training and evaluation: curves, and sheets of photos beside their masks."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from cutaway_model.files import replacing
from cutaway_model.preprocess import Pixels

History = Sequence[Mapping[str, float]]


def plot_curves(runs: Mapping[str, History], metrics: Sequence[str], path: Path) -> None:
    """One chart per metric, against epochs, with a line for each run."""
    figure = Figure((4 * len(metrics), 3.4), layout="constrained")
    for metric, axes in zip(
        metrics, figure.subplots(1, len(metrics), squeeze=False)[0], strict=True
    ):
        for name, history in runs.items():
            axes.plot(
                [row["epoch"] for row in history],
                [row[metric] for row in history],
                ".-",
                label=name,
            )
        axes.set(xlabel="epoch", title=metric)
        axes.grid(alpha=0.3)
    if len(runs) > 1:
        figure.axes[-1].legend(fontsize="small")
    _save(figure, path)


def plot_sheet(
    columns: Sequence[str], rows: Sequence[tuple[str, Sequence[Pixels]]], path: Path
) -> None:
    """A grid of pictures with a heading over each column and a label beside each row."""
    figure = Figure((2 * len(columns) + 0.4, 1.9 * len(rows) + 0.3), layout="constrained")
    grid = figure.subplots(len(rows), len(columns), squeeze=False)
    for line, (label, pictures) in zip(grid, rows, strict=True):
        for axes, picture in zip(line, pictures, strict=True):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
            axes.set(xticks=[], yticks=[])
        line[0].set_ylabel(ascii(label)[1:-1].replace("\\n", "\n"), fontsize=7, parse_math=False)
    for axes, heading in zip(grid[0], columns, strict=True):
        axes.set_title(heading, fontsize=10)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:] or "png", dpi=90)
