"""The CSV report of a run."""

import csv
from collections.abc import Iterable
from pathlib import Path

from cutaway.folders.worker import Outcome
from cutaway_model.files import replacing

FORMULA_STARTS = tuple("=+-@\t\r\n")


def write_report(outcomes: Iterable[Outcome], path: Path) -> None:
    # The byte-order mark makes Excel read it as UTF-8. Quoting every cell keeps a name whole in
    # spreadsheets that split on semicolons or tabs too.
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["input", "output", "status", "uncertainty", "message"])
        for source, target, status, uncertainty, message in sorted(
            outcomes, key=lambda outcome: outcome.source
        ):
            written = target if status in ("done", "kept") else ""
            score = "" if uncertainty is None else f"{uncertainty:.3f}"
            writer.writerow(
                _as_text(str(cell)) for cell in (source, written, status, score, message)
            )


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
