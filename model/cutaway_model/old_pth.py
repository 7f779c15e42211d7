"""Reading `.pth` files from before PyTorch 1.6, as U2-Net's published weights are.

Current PyTorch reads them only with an unpickler that can run code. Such a file is five pickles
(magic, version, system, the object, its storages' keys), then each storage's length and bytes.
"""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO

import torch
from torch import Tensor

STORAGES = {
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "DoubleStorage": torch.float64,
    "LongStorage": torch.int64,
}


class _TensorsOnly(pickle.Unpickler):
    """Builds only dictionaries, and views of `storages`, which are filled afterwards."""

    def __init__(self, file: BinaryIO, storages: dict[str, Tensor]) -> None:
        super().__init__(file)
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in STORAGES:
            return STORAGES[name]
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, size, stride, *_: torch.as_strided(
                storage, size, stride, offset
            )
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor")

    def persistent_load(self, pid: Any) -> Tensor:
        _, dtype, key, _, length, *_ = pid
        return self._storages.setdefault(key, torch.empty(length, dtype=dtype))


def read_old_pth(file: BinaryIO) -> Any:
    storages: dict[str, Tensor] = {}
    *_, saved, keys = (_TensorsOnly(file, storages).load() for _ in range(5))
    for key in keys:
        memory = storages[key].view(torch.uint8).numpy()
        file.read(8)
        memory[:] = memoryview(file.read(memory.size))
    return saved
