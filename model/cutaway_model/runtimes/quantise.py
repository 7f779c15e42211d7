"""Running a transformer's linear layers in int8, after SmoothQuant (Xiao et al., 2023).

A few channels of each layer's input are far larger than the rest, and would take all 256 levels.
So each channel is divided by a factor that the weights take up. The ranges are measured on
generated pictures, which lets any checkpoint be quantised without its training data.
"""

import cv2
import numpy as np
import openvino
from numpy.random import Generator
from numpy.typing import NDArray
from openvino import opset13 as ops

from cutaway_model.preprocess import Pixels, stretch

PICTURES = 16
HEADROOM = 1.25
Range = tuple[NDArray[np.float32], NDArray[np.float32]]


def quantise_linear_layers(model: openvino.Model) -> None:
    """Change `model` in place."""
    layers = [
        node
        for node in model.get_ordered_ops()
        if node.get_type_name() == "MatMul"
        and node.input_value(1).get_node().get_type_name() == "Constant"
    ]
    if not layers:
        return
    for layer, input_range in zip(layers, _input_ranges(model, layers), strict=True):
        _replace(layer, *input_range)
    model.validate_nodes_and_infer_types()


def _input_ranges(model: openvino.Model, layers: list[openvino.Node]) -> list[Range]:
    """The least and greatest value of each channel of each layer's input."""
    extremes = [
        reduce(layer.input_value(0), [0, 1])
        for layer in layers
        for reduce in (ops.reduce_min, ops.reduce_max)
    ]
    probe = openvino.Core().compile_model(openvino.Model(extremes, model.get_parameters()), "CPU")
    random, size = np.random.default_rng(0), model.input().shape[1]
    seen = list(
        zip(*(probe(_picture(size, random)[None]).to_tuple() for _ in range(PICTURES)), strict=True)
    )
    return [
        (np.min(low, 0), np.max(high, 0)) for low, high in zip(seen[::2], seen[1::2], strict=True)
    ]


def _replace(
    layer: openvino.Node, least: NDArray[np.float32], greatest: NDArray[np.float32]
) -> None:
    stored = layer.input_value(1).get_node().data
    weights = stored.reshape(stored.shape[-2:])
    weights = weights if layer.get_attributes()["transpose_b"] else weights.T
    reach = np.maximum(-least, greatest)
    # A channel that is quiet on generated pictures may not be on real ones.
    factors = np.sqrt(np.maximum(reach, np.percentile(reach, 75)) / (np.abs(weights).max(0) + 1e-5))
    weights = weights * factors
    steps = np.abs(weights).max(1, keepdims=True) / 127 + np.float32(1e-12)
    stored = ops.constant((weights / steps).round().astype(np.int8))

    # Zero must fall on a level. After GELU, nearly all the levels are wanted above it.
    below, above = (
        HEADROOM * max((-least / factors).max(), 0),
        HEADROOM * (greatest / factors).max(),
    )
    zero = 128 if below > above / 4 else 48
    step = np.float32(max(below / zero, above / (255 - zero)))
    low, high = -zero * step, (255 - zero) * step
    levels = ops.fake_quantize(
        layer.input_value(0), low * factors[None, None], high * factors[None, None], low, high, 256
    )
    product = ops.matmul(levels, ops.multiply(ops.convert(stored, np.float32), steps), False, True)
    layer.output(0).replace(product.output(0))


def _picture(size: int, random: Generator) -> Pixels:
    """Overlapping ellipses of every size: the "dead leaves" model of natural pictures."""
    side = 2 * size
    picture = np.full((side, side, 3), random.choice([0, 128, 255]), np.uint8)
    count, spread = random.choice([30, 300, 3000]), random.choice([0.15, 0.6])
    for radius in np.sort(side / 100 / random.uniform(1e-3, 1, count) ** 0.55)[::-1]:
        centre = random.normal(side / 2, side * spread / 2, 2).astype(int).tolist()
        axes = (radius * np.exp(random.normal(0, 0.7, 2))).astype(int).tolist()
        colour = (random.uniform(0, 255) + random.normal(0, 35, 3)).tolist()
        cv2.ellipse(picture, centre, axes, random.uniform(0, 180), 0, 360, colour, cv2.FILLED)
    soft = cv2.GaussianBlur(picture, (0, 0), random.choice([0.5, 1.5, 5]))
    return stretch(
        (soft + random.normal(0, random.choice([0, 12]), (side, side, 1)))
        .clip(0, 255)
        .astype(np.uint8),
        size,
    )
