"""A network together with its preprocessing."""

import torch
from torch import Tensor, nn

from cutaway_model.spec import ModelSpec


class Segmenter(nn.Module):
    """Maps uint8 photos (N, H, W, 3) to foreground probabilities (N, H, W)."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: nn.Module, spec: ModelSpec) -> None:
        super().__init__()
        self.network = network
        self.spec = spec
        for name in ("mean", "std"):
            values = torch.tensor(getattr(spec.preprocessing, name)).view(1, 3, 1, 1)
            self.register_buffer(name, values, persistent=False)

    def normalise(self, photos: Tensor) -> Tensor:
        values = photos.permute(0, 3, 1, 2).to(self.mean.dtype)
        if self.spec.preprocessing.divide_by_max:
            return (
                values / values.amax((1, 2, 3), keepdim=True).clamp(min=1) - self.mean
            ) / self.std
        return (values / 255 - self.mean) / self.std

    def forward(self, photos: Tensor) -> Tensor:
        logits: Tensor = self.network(self.normalise(photos))[0]
        return logits[:, 0].float().sigmoid()
