"""Joining the other processes of a run that `torchrun` started."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import torch
from torch import distributed

from cutaway_model.errors import ModelError

T = TypeVar("T")


class Team(NamedTuple):
    """This process's place among those training together. Rank 0 leads and writes the files."""

    rank: int
    size: int
    device: torch.device

    def from_leader(self, work: Callable[[], T]) -> T:
        """Do `work` on the leader alone, and give every process its result or its refusal."""
        if self.size == 1:
            return work()
        shared: list[T | ModelError | None] = [None]
        if self.rank == 0:
            try:
                shared[0] = work()
            except ModelError as error:
                shared[0] = error
        distributed.broadcast_object_list(shared)
        if isinstance(shared[0], ModelError):
            raise shared[0]
        return shared[0]  # type: ignore[return-value]


@contextmanager
def join_team(device_type: str) -> Iterator[Team]:
    device = torch.device(device_type)
    if device_type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(0, 1, device)
        return
    distributed.init_process_group("nccl" if device_type == "cuda" else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
