"""Triplet attention (Misra et al., 2021)."""

import torch
from torch import Tensor, nn


class TripletAttention(nn.Module):
    """Average three gates, each over two of the channel, height and width axes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gates = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(2, 1, 7, padding=3, bias=False), nn.BatchNorm2d(1), nn.Sigmoid()
            )
            for _ in range(3)
        )

    def forward(self, features: Tensor) -> Tensor:
        gates = []
        for axis, gate in enumerate(self.gates, 1):
            turned = features.transpose(1, axis)
            pooled = torch.stack([turned.amax(1), turned.mean(1)], 1)
            gates.append(gate(pooled).transpose(1, axis))
        combined: Tensor = gates[0] + gates[1] + gates[2]
        return features * combined / 3
