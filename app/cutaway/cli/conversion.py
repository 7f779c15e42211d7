"""What `cutaway remove` and `cutaway mask` do once their flags are read."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
from tqdm import tqdm

from cutaway.cli.terminal import printable
from cutaway.errors import MissingImageError
from cutaway.folders.receipts import Receipts
from cutaway.folders.report import write_report
from cutaway.folders.run import run_tasks
from cutaway.folders.tasks import Task, plan_tasks
from cutaway.folders.worker import Order, Outcome, is_occupied
from cutaway.job import read_limited
from cutaway.options import MaskOptions
from cutaway.remover import Remover
from cutaway.settings import Settings
from cutaway_model.weights import file_hash

PIPE = Path("-")
SUMMARY = {
    "done": "done",
    "kept": "up to date",
    "failed": "failed",
    "ignored": "ignored (not images)",
}


def through_pipe(
    source: Path, out: Path, options: MaskOptions, settings: Settings, *, overwrite: bool
) -> None:
    if out == PIPE and sys.stdout.isatty():
        raise click.UsageError(
            "Refusing to write an image to the terminal. Redirect it, or name a file."
        )
    if out != PIPE and not overwrite and is_occupied(out):
        raise FileExistsError(f"{out} is there already. Use --overwrite to replace it.")
    photo = read_limited(sys.stdin.buffer, settings) if source == PIPE else source
    with Remover(settings) as remover:
        result = remover.run(remover.plan(photo, options))
    if out == PIPE:
        sys.stdout.buffer.write(result.data)
    else:
        result.save(out)


def on_files(
    inputs: Sequence[Path],
    out: Path,
    options: MaskOptions,
    settings: Settings,
    *,
    many: bool,
    report: Path | None,
    overwrite: bool,
    ray: str | None,
) -> bool:
    """Return whether every photo has its result."""
    out = out.resolve()
    if many:
        tasks, others = plan_tasks(inputs, out, options.format)
        if not tasks:
            raise MissingImageError("No images were found.")
        out.mkdir(parents=True, exist_ok=True)
        receipts = Receipts(out / ".cutaway", out)
    else:
        # A lone result's receipt goes in the cache, to keep a hidden folder out of the user's way.
        tasks, others = [Task(inputs[0].absolute(), out)], []
        receipts = Receipts(settings.cache_dir / "receipts", Path(out.anchor))
    outcomes = [Outcome(path, None, "ignored") for path in others]
    with Remover(settings) as remover:
        weights = remover.models.paths[remover.models.resolve(options.model)]
        order = Order(options, file_hash(weights), receipts, overwrite)
        progress = tqdm(
            run_tasks(tasks, order, remover, ray),
            total=len(tasks),
            unit="photo",
            disable=None if many else True,
        )
        for outcome in progress:
            outcomes.append(outcome)
            if outcome.message:
                tqdm.write(printable(f"{outcome.source}: {outcome.message}"), sys.stderr)
    if report:
        write_report(outcomes, report)
    counts = Counter(outcome.status for outcome in outcomes)
    if many:
        click.echo(
            ", ".join(f"{count} {SUMMARY[status]}" for status, count in sorted(counts.items())),
            err=True,
        )
    return not counts["failed"]
