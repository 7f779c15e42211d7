"""Bounding what the server has taken on.

All of this runs on the event loop, so it needs no locks.
"""

from dataclasses import dataclass

from cutaway.server.errors import BusyError
from cutaway.settings import ServerSettings

BUSY = "The server is at capacity. Try again shortly."


@dataclass
class Admission:
    """Totals over all requests."""

    settings: ServerSettings
    requests: int = 0
    pixels: int = 0
    held_bytes: int = 0

    @property
    def free_slots(self) -> int:
        return self.settings.queue_requests - self.requests


class Ticket:
    """One request's share. A request that is alone is never too much for the queue.

    Bytes count as they arrive, and the slot is taken after them: an idle client holds nothing.
    """

    def __init__(self, admission: Admission) -> None:
        self._all = admission
        self._pixels = 0
        self._bytes = 0

    def check_room(self, count: int) -> None:
        held = self._all.held_bytes
        too_much = held > self._bytes and held + count > self._all.settings.queue_megabytes * 1e6
        if too_much or not self._all.free_slots:
            raise BusyError(BUSY)

    def add_bytes(self, count: int) -> None:
        self._bytes += count
        self._all.held_bytes += count

    def admit(self, pixels: int) -> None:
        queued = self._all.pixels
        if not self._all.free_slots or (
            queued and queued + pixels > self._all.settings.queue_megapixels * 1e6
        ):
            raise BusyError(BUSY)
        self._pixels = pixels
        self._all.pixels += pixels
        self._all.requests += 1

    def release(self) -> None:
        self._all.held_bytes -= self._bytes
        self._all.pixels -= self._pixels
        self._all.requests -= bool(self._pixels)
        self._bytes = self._pixels = 0
