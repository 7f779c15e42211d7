"""Writing to a terminal."""

from collections.abc import Sequence

import click

from cutaway_model.errors import ModelError


def printable(text: object) -> str:
    """Escape control characters, so that a file's name cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def report_bad_files(problems: Sequence[str], skip_bad: bool) -> None:
    """Name each file of a data set that cannot be used, and stop unless told to go on."""
    for problem in problems:
        click.echo(printable(problem), err=True)
    if problems and not skip_bad:
        raise ModelError(f"{len(problems)} files cannot be used. Mend them, or pass --skip-bad.")
