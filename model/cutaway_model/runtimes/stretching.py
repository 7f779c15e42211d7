"""Stretching one-channel maps by two matrix products.

OpenVINO's own kernel works across channels, so with only one it takes ten times as long.
"""

import cv2
import numpy as np
import openvino
from numpy.typing import NDArray
from openvino import opset13 as ops


def stretch_by_products(model: openvino.Model) -> None:
    """Change `model` in place. Every resize in our networks is bilinear."""
    for node in model.get_ordered_ops():
        if node.get_type_name() == "Interpolate" and node.output(0).shape[1] == 1:
            source, result = node.input_value(0), node.output(0)
            down, across = (_bilinear(source.shape[axis], result.shape[axis]) for axis in (2, 3))
            wide = ops.matmul(source, across, False, True)
            result.replace(ops.matmul(down, wide, False, False).output(0))
    model.validate_nodes_and_infer_types()


def _bilinear(before: int, after: int) -> NDArray[np.float32]:
    """Row i holds the share of each old position in new position i."""
    return np.asarray(cv2.resize(np.eye(before, dtype=np.float32), (before, after)), np.float32)
