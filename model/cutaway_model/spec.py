"""What a checkpoint says about itself. Importing this does not import PyTorch."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Strict(BaseModel):
    """An immutable record that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Architecture(Strict):
    network: str
    attention: str = "scca"


class Preprocessing(Strict):
    """Photos are stretched to `size` squared, scaled to 0..1, then normalised per channel."""

    size: int = Field(320, ge=32)
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    divide_by_max: bool = False
    """Scale by each photo's brightest value instead of 255, as published U2-Net weights need."""


class ModelSpec(Strict):
    architecture: Architecture
    preprocessing: Preprocessing = Preprocessing()
    recipe: dict[str, Any] = {}
    """The recipe that made the weights, as a record; nothing reads it back."""


UNIT_RANGE = Preprocessing(mean=(0, 0, 0), std=(1, 1, 1))
