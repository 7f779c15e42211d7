"""Bounding memory by bounding the pixels in work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """Lets threads in, first come first served, while their amounts fit.

    One too large goes alone.
    """

    def __init__(self, total: float) -> None:
        self._total = total
        self._used = 0
        self._tickets = 0
        self._served = 0
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, amount: int) -> Iterator[None]:
        with self._changed:
            ticket, self._tickets = self._tickets, self._tickets + 1
            self._changed.wait_for(
                lambda: (
                    ticket == self._served
                    and (not self._used or self._used + amount <= self._total)
                )
            )
            self._served += 1
            self._used += amount
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._used -= amount
                self._changed.notify_all()
