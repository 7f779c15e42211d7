"""Coordinate attention (Hou et al., 2021) and the SCCA module that is built on it.

SCCA is equations 1 to 9 of "Application of Split Coordinate Channel Attention Embedding U2Net in
Salient Object Detection". The paper leaves its activations unnamed: gates are sigmoids here, and
the shared bottleneck uses hard swish, as coordinate attention does. See docs/paper.md.
"""

import torch
from torch import Tensor, nn

REDUCTION = 4


class CoordinateAttention(nn.Module):
    """Scale each pixel by a gate for its row and a gate for its column (equations 3 to 8)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // REDUCTION, 1)
        self.squeeze = nn.Sequential(
            nn.Conv2d(channels, hidden, 1, bias=False), nn.BatchNorm2d(hidden), nn.Hardswish()
        )
        self.row_gate = nn.Conv2d(hidden, channels, 1)
        self.column_gate = nn.Conv2d(hidden, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        rows = features.mean(3, keepdim=True)
        columns = features.mean(2, keepdim=True).transpose(2, 3)
        mixed = self.squeeze(torch.cat([rows, columns], 2))
        rows, columns = mixed.split(list(features.shape[2:]), 2)
        row_gate: Tensor = self.row_gate(rows).sigmoid()
        column_gate: Tensor = self.column_gate(columns.transpose(2, 3)).sigmoid()
        return features * row_gate * column_gate


class SCCA(nn.Module):
    """Gate half of the channels by a convolution (line 1) and half by position (line 2)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.semantic_gate = nn.Sequential(
            nn.Conv2d(half, half, 3, padding=1, bias=False), nn.BatchNorm2d(half), nn.Sigmoid()
        )
        self.position = CoordinateAttention(half)

    def forward(self, features: Tensor) -> Tensor:
        first, second = features.chunk(2, 1)
        return torch.cat([self.semantic_gate(first) * first, self.position(second)], 1)
