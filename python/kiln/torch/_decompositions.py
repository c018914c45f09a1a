"""What PyTorch writes in simpler operators before kiln sees it."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from ._table import HANDLERS

aten = torch.ops.aten
_MORE = """
    _adaptive_avg_pool2d _native_batch_norm_legit _native_batch_norm_legit_functional
    _native_batch_norm_legit_no_training _batch_norm_no_update _batch_norm_with_update_functional
    native_batch_norm native_batch_norm_backward batch_norm_backward native_group_norm native_layer_norm
    _softmax_backward_data _log_softmax_backward_data _fused_rms_norm_backward _to_copy
    addmv elu grid_sampler_2d hardtanh leaky_relu reflection_pad1d reflection_pad2d reflection_pad3d
    replication_pad1d replication_pad2d replication_pad3d upsample_nearest1d upsample_nearest2d
    upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d upsample_linear1d
    upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d linalg_vector_norm isfinite nan_to_num dot
"""


@functools.cache
def decompositions() -> dict[Any, Any]:
    more = get_decompositions([getattr(aten, name) for name in _MORE.split()])
    table = {**core_aten_decompositions(), **more}
    return {operator: rule for operator, rule in table.items() if operator not in HANDLERS}
