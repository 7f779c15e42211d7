"""Saving and loading networks. Loading never runs code from the file.

A Cutaway checkpoint is one safetensors file. Its metadata entry "cutaway" is JSON: the format
version and a `ModelSpec`. Weight matrices are stored in half precision.
"""

import json
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from cutaway_model.errors import ModelError
from cutaway_model.files import replacing
from cutaway_model.registry import build_network
from cutaway_model.segmenter import Segmenter
from cutaway_model.spec import ModelSpec

FORMAT_VERSION = 1


def save_checkpoint(segmenter: Segmenter, path: Path) -> None:
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in segmenter.network.state_dict().items()
    }
    header = {"format_version": FORMAT_VERSION, **segmenter.spec.model_dump(mode="json")}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, {"cutaway": json.dumps(header)}))


def load_checkpoint(path: Path) -> Segmenter:
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["cutaway"])
    header.pop("format_version")
    spec = ModelSpec.model_validate(header)
    network = build_network(spec.architecture)
    network.load_state_dict(load_file(path))
    return Segmenter(network, spec).eval()
