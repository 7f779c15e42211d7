"""`cutaway serve`."""

from typing import Any

import click

from cutaway.cli.flags import flags_for, from_flags
from cutaway.settings import ServerSettings


@click.command()
@flags_for(ServerSettings)
def serve(**flags: Any) -> None:
    """Run the HTTP service. Each flag is also a variable: --port is CUTAWAY_PORT."""
    settings = from_flags(ServerSettings, flags)

    from cutaway.server import run

    run.serve(settings)
