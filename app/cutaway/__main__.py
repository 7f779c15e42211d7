"""`python -m cutaway`, which is how `torchrun` starts it."""

from cutaway.cli import main

main(prog_name="cutaway")
