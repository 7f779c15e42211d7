"""`cutaway train` and `cutaway compare`."""

from pathlib import Path
from typing import Any

import click

from cutaway.cli.flags import EXISTING_FOLDER, Command, flags_for, from_flags
from cutaway.settings import Settings


def _shared_flags(command: Command) -> Command:
    for decorate in (
        flags_for(Settings, only=("device", "threads", "max_megapixels")),
        click.option(
            "--skip-bad", is_flag=True, help="Go on without unpaired or unreadable files."
        ),
        click.option(
            "--set",
            "overrides",
            multiple=True,
            metavar="KEY=VALUE",
            help="Change a recipe field: --set epochs=20.",
        ),
        click.option(
            "--masks", type=EXISTING_FOLDER, help="The folder of masks, if DATA holds only photos."
        ),
        click.option(
            "--out",
            required=True,
            type=click.Path(file_okay=False, path_type=Path),
            help="The folder for the run.",
        ),
    ):
        command = decorate(command)
    return command


@click.command()
@click.argument("data", type=EXISTING_FOLDER)
@click.option(
    "--from", "start", metavar="MODEL|FILE", help="Fine-tune these weights, such as best."
)
@click.option(
    "--recipe",
    metavar="NAME|FILE",
    help="A TOML file or a name, such as best, paper or finetune (the default with --from).",
)
@_shared_flags
def train(
    data: Path,
    start: str | None,
    recipe: str | None,
    out: Path,
    masks: Path | None,
    overrides: tuple[str, ...],
    skip_bad: bool,
    **flags: Any,
) -> None:
    """Train on the photos and masks, or the cutouts, in DATA. Run it again to resume."""
    if not (recipe or start):
        raise click.UsageError("Give --from best to fine-tune, or --recipe to train a new model.")
    settings = from_flags(Settings, flags)

    from cutaway.cli.training_setup import Setup
    from cutaway_model.training import loop
    from cutaway_model.training.recipe import load_recipe
    from cutaway_model.training.run_folder import RunFolder
    from cutaway_model.weights import locate

    plan, folder = load_recipe(recipe or "finetune", overrides), RunFolder(out)
    weights = locate(start) if start else None
    folder.check()
    with Setup.open(settings, out, skip_bad) as setup:
        history = loop.train(
            plan,
            setup.training_samples(data, masks, plan),
            folder,
            setup.team,
            weights,
            setup.workers,
        )
        if setup.team.rank == 0:
            best = loop.best_row(history, plan)
            click.echo(
                f"Kept epoch {best['epoch']:g} (MAE {best['mae']:.4f}, IoU {best['iou']:.4f}):"
                f" {folder.weights}"
            )


@click.command()
@click.argument("table", type=click.Choice(["attention", "ablation"]))
@click.argument("data", type=EXISTING_FOLDER)
@click.argument("tests", nargs=-1, required=True, type=EXISTING_FOLDER)
@click.option(
    "--recipe", default="paper", show_default=True, metavar="NAME|FILE", help="The recipe to vary."
)
@click.option(
    "--seeds", default=2, show_default=True, type=click.IntRange(1), help="Runs of each variant."
)
@_shared_flags
def compare(
    table: str,
    data: Path,
    tests: tuple[Path, ...],
    recipe: str,
    seeds: int,
    out: Path,
    masks: Path | None,
    overrides: tuple[str, ...],
    skip_bad: bool,
    **flags: Any,
) -> None:
    """Make the paper's Table 1 (attention) or 2 (ablation): train on DATA, score on TESTS."""
    settings = from_flags(Settings, flags)

    from cutaway.cli.training_setup import Setup
    from cutaway_model.training import comparison
    from cutaway_model.training.recipe import load_recipe

    plan = load_recipe(recipe, overrides)
    with Setup.open(settings, out, skip_bad) as setup:
        samples = setup.training_samples(data, masks, plan)
        test_sets = {folder.resolve().name: setup.samples(folder, None, 1024) for folder in tests}
        click.echo(
            comparison.compare(
                table, plan, samples, test_sets, out, setup.team, seeds, setup.workers
            ),
            nl=False,
        )
