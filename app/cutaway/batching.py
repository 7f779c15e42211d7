"""Gathering photos from many threads into batches for one runtime."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from cutaway_model.preprocess import Pixels
from cutaway_model.runtimes.base import Probabilities, Runtime

log = logging.getLogger(__name__)

STUCK_SECONDS = 300


class Item(NamedTuple):
    photo: Pixels
    mask: Future[Probabilities]
    abandoned: threading.Event | None


class Batcher:
    """A batch is whatever arrived while the last one ran, so a lone photo never waits."""

    def __init__(
        self, runtime: Runtime, max_batch: int, on_batch: Callable[[int], None] = lambda _: None
    ) -> None:
        self.runtime = runtime
        self._max_batch = max_batch
        self._on_batch = on_batch
        self._queue: queue.Queue[Item | None] = queue.Queue(4 * max_batch)
        self._working = True
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._serve, name="cutaway-batcher", daemon=True)
        self._thread.start()

    @property
    def healthy(self) -> bool:
        started = self._busy_since
        stuck = started is not None and time.monotonic() - started > STUCK_SECONDS
        return self._working and not stuck and self._thread.is_alive()

    def submit(
        self, photo: Pixels, abandoned: threading.Event | None = None
    ) -> Future[Probabilities]:
        """Queue a photo, waiting if the queue is full. If `abandoned` gets set, it is cancelled."""
        item = Item(photo, Future(), abandoned)
        self._queue.put(item)
        return item.mask

    def close(self) -> None:
        """Finish what is queued, then stop."""
        self._queue.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while True:
            items = [self._queue.get()]
            while len(items) < self._max_batch and not self._queue.empty():
                items.append(self._queue.get())
            if batch := [item for item in items if item is not None and _claim(item)]:
                self._on_batch(len(batch))
                self._busy_since = time.monotonic()
                self._run(batch)
                self._busy_since = None
            if any(item is None for item in items):
                return

    def _run(self, batch: Sequence[Item]) -> None:
        """Halve a failing batch until the failure belongs to one photo, or goes with the size."""
        try:
            pairs = list(
                zip(batch, self.runtime.predict([item.photo for item in batch]), strict=True)
            )
        except Exception as error:
            # The traceback would keep a failed batch's GPU memory alive during the retries.
            failure = error.with_traceback(None)
        else:
            self._working = True
            for item, mask in pairs:
                item.mask.set_result(mask)
            return
        if len(batch) > 1:
            self._run(batch[: len(batch) // 2])
            self._run(batch[len(batch) // 2 :])
        else:
            self._working = self._passes_blank(batch[0].photo)
            batch[0].mask.set_exception(failure)

    def _passes_blank(self, like: Pixels) -> bool:
        try:
            return len(self.runtime.predict([np.zeros_like(like)])) == 1
        except Exception:
            log.exception("Inference fails even on a blank photo.")
            return False


def _claim(item: Item) -> bool:
    if item.abandoned and item.abandoned.is_set():
        item.mask.cancel()
    return item.mask.set_running_or_notify_cancel()
