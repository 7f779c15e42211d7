#!/bin/sh
# Removes from a site-packages folder what Cutaway never loads: headers, test programs, symbol
# tables, and OpenVINO's plugins for other devices.
set -eu
cd "$1"
rm -rf torch/include torch/test openvino/include
find torch/bin -type f ! -name torch_shm_manager -delete
rm -f openvino/libs/libopenvino_intel_[gn]pu_*.so* openvino/libs/cache.json
strip --strip-unneeded torch/lib/libtorch_cpu.so torch/lib/libtorch_python.so
