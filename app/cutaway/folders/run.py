"""Running a list of tasks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cutaway.folders.tasks import Task
from cutaway.folders.worker import Order, Outcome, do_task
from cutaway.remover import Remover


def run_tasks(
    tasks: Sequence[Task], order: Order, remover: Remover, ray_address: str | None
) -> Iterator[Outcome]:
    """Yield each task's outcome. No option lets a result replace one of the inputs."""
    inputs = {_identity(task.source) for task in tasks} - {None}
    safe = []
    for task in tasks:
        if _identity(task.target) in inputs:
            yield Outcome(
                *task,
                "failed",
                message=f"The result would replace {task.target}, which is an input.",
            )
        else:
            safe.append(task)
    if ray_address is None:
        yield from remover.map(lambda task: do_task(task, order, remover), safe)
    elif safe:
        from cutaway.folders.on_ray import run_on_ray

        yield from run_on_ray(safe, order, remover.settings, ray_address)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name, link or spelling of one file."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_dev, stat.st_ino
