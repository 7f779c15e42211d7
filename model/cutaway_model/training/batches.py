"""Training batches as a pure function of the step, which is what makes resuming exact."""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from cutaway_model.training.augment import augment
from cutaway_model.training.recipe import Recipe
from cutaway_model.training.samples import Samples


class Batches(Dataset[Tensor]):
    """Item `step` is this process's share of that step's batch: uint8 (N, size, size, 4)."""

    def __init__(self, samples: Samples, recipe: Recipe, rank: int = 0, processes: int = 1) -> None:
        self.samples = samples
        self.recipe = recipe
        self.slots = range(rank, recipe.batch_size, processes)
        self.steps_per_epoch = len(samples) / recipe.batch_size

    def __len__(self) -> int:
        return max(1, round(self.recipe.epochs * self.steps_per_epoch))

    def __getitem__(self, step: int) -> Tensor:
        recipe, examples = self.recipe, []
        size = recipe.size_at(step / len(self))
        for slot in self.slots:
            epoch, place = divmod(step * recipe.batch_size + slot, len(self.samples))
            random = np.random.default_rng([recipe.seed, epoch, place + 1])
            sample = self.samples.load(_order(recipe.seed, epoch, len(self.samples))[place], random)
            examples.append(augment(sample, size, recipe.augmentation, random))
        return torch.from_numpy(np.stack(examples))


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)
