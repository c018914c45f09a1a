"""The backend of `torch.compile(model, backend="kiln")`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition

from ._decompositions import decompositions
from ._partition import compile_graph

__all__ = ["Backend", "backend"]


class Backend:
    """Compiles graphs, and keeps a record of that. The options are those of `kiln.compile`.

    `descriptions` has the text of each part of a graph that kiln runs, and `left` has the name of each
    operator that PyTorch runs, with the reason.
    """

    __name__ = "kiln"

    def __init__(self, **options: Any) -> None:
        self.options = options
        self.descriptions: list[str] = []
        self.left: dict[str, str] = {}

    def __call__(self, graph: torch.fx.GraphModule, inputs: Sequence[Any], options: Any = None) -> Any:
        def compiler(name: str) -> Any:
            def compile_aten(aten_graph: torch.fx.GraphModule, _: Any) -> Any:
                all_options = {**self.options, **(options or {})}
                return make_boxed_func(
                    compile_graph(aten_graph, name, all_options, self.descriptions, self.left)
                )

            return compile_aten

        return aot_autograd(
            fw_compiler=compiler("forward"),
            bw_compiler=compiler("backward"),
            partition_fn=min_cut_rematerialization_partition,
            decompositions=decompositions(),
            keep_inference_input_mutations=False,
        )(graph, inputs)

    def save(self, folder: str | Path) -> list[Path]:
        """Writes each description to a file of its own, which `kiln build` takes."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = [Path(folder, f"graph{at}.yaml") for at in range(len(self.descriptions))]
        for path, description in zip(paths, self.descriptions):
            path.write_text(description)
        return paths


backend = Backend()
