"""Doing one task: the same steps in this process or on a Ray worker."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple
from zlib import crc32

from cutaway.errors import CutawayError
from cutaway.folders.receipts import Receipt, Receipts
from cutaway.folders.tasks import Task
from cutaway.options import MaskOptions
from cutaway.remover import Remover
from cutaway_model.files import replacing


class Outcome(NamedTuple):
    source: Path
    target: Path | None
    status: Literal["done", "kept", "failed", "ignored"]
    uncertainty: float | None = None
    message: str = ""


@dataclass(frozen=True)
class Order:
    """What a run asks of every task. `model_hash` makes results from other weights stale."""

    options: MaskOptions
    model_hash: str
    receipts: Receipts
    overwrite: bool

    @cached_property
    def _backdrop_hash(self) -> str:
        return hashlib.sha256(getattr(self.options, "background_image", None) or b"").hexdigest()

    def fingerprint(self, source: Path) -> str:
        stat = source.stat()
        parts = (
            source.name,
            stat.st_size,
            stat.st_mtime_ns,
            self.options,
            self._backdrop_hash,
            self.model_hash,
        )
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


def do_task(task: Task, order: Order, remover: Remover) -> Outcome:
    try:
        request = order.fingerprint(task.source)
        receipt = order.receipts.find(task.target)
        if receipt and receipt.request == request and not order.overwrite:
            return _success(task, "kept", receipt)
        replaceable = order.overwrite or (receipt and receipt.matches(task.target))
        if not replaceable and is_occupied(task.target):
            message = f"{task.target} is not an untouched result of ours. --overwrite replaces it."
            return Outcome(*task, "failed", message=message)
        result = remover.run(remover.plan(task.source, order.options))
        receipt = Receipt(
            request=request,
            size=len(result.data),
            checksum=crc32(result.data),
            uncertainty=result.uncertainty,
            has_subject=bool(result.box),
        )
        task.target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(task.target) as partial:
            partial.write_bytes(result.data)
            # In this order, a kill at any point leaves no result without its own receipt.
            task.target.unlink(missing_ok=True)
            order.receipts.keep(task.target, receipt)
        return _success(task, "done", receipt)
    except (CutawayError, OSError) as error:
        return Outcome(*task, "failed", message=str(error))


def is_occupied(path: Path) -> bool:
    """Whether writing here would destroy something.

    An empty file, as `mktemp` makes, is nothing.
    """
    return path.exists() and path.stat().st_size > 0


def _success(task: Task, status: Literal["done", "kept"], receipt: Receipt) -> Outcome:
    return Outcome(
        *task, status, receipt.uncertainty, "" if receipt.has_subject else "No subject was found."
    )
