"""`cutaway remove` and `rembg p -m u2netp` on the same folder, launch included."""

import subprocess
import sys
import tempfile
from pathlib import Path

import click

from client import seconds


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rembg", required=True, help="The path of rembg's command.")
def main(folder: Path, rembg: str) -> None:
    count = len(list(folder.iterdir()))

    def timed(*command: str) -> float:
        with tempfile.TemporaryDirectory() as out:
            spent = seconds(
                lambda: subprocess.run([*command, folder, out], check=True, capture_output=True)
            )
            if len(list(Path(out).glob("*.png"))) != count:
                raise RuntimeError(f"{command} left results out.")
            return spent

    peer = timed(rembg, "p", "-m", "u2netp")
    print(f"{count} photos: rembg {peer:.1f} s")
    for model in ("best", "fast"):
        ours = timed(sys.executable, "-m", "cutaway", "remove", "--model", model)
        print(f"{model} {ours:.1f} s, ratio {peer / ours:.1f}")


if __name__ == "__main__":
    main()
