"""A kernel that is called like a Python function."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._arrays import DeviceArray, is_array
from .compat.call import Call, Extent, KernelSource
from .compat.single import run_once
from .errors import InvalidError, UnsupportedError


class PythonKernel:
    """Runs one configuration on the arguments of each call.

    `inputs` marks the arguments that are taken from a call; the others keep their contents from
    the call before. `outputs` marks the host arrays that are returned. Device arrays are updated
    in place. `verbose` has nothing to add, since a failure raises with its whole log.
    """

    def __init__(
        self,
        kernel_name: str,
        kernel_string: KernelSource,
        problem_size: Extent,
        arguments: Sequence[Any],
        params: Mapping[str, object] | None = None,
        inputs: Sequence[bool] | None = None,
        outputs: Sequence[bool] | None = None,
        device: int = 0,
        platform: int = 0,
        block_size_names: Sequence[str] | None = None,
        grid_div_x: Extent | None = None,
        grid_div_y: Extent | None = None,
        grid_div_z: Extent | None = None,
        verbose: bool = True,
        lang: str | None = None,
        results_file: object = None,
    ) -> None:
        if results_file is not None:
            raise UnsupportedError("results_file: pass params=tunefork.lookup(...).config instead")
        self.params = dict(params or {})
        self.inputs = list(inputs or [True] * len(arguments))
        self.outputs = list(outputs or [True] * len(arguments))
        if not len(self.inputs) == len(self.outputs) == len(arguments):
            raise InvalidError("inputs and outputs need an entry for each argument")
        self._call = Call(
            name=kernel_name,
            source=kernel_string,
            problem_size=problem_size,
            arguments=list(arguments),
            grid_divisors=(grid_div_x, grid_div_y, grid_div_z),
            lang=lang,
            device=device,
            platform=platform,
            block_size_names=block_size_names,
        )

    def run_kernel(self, args: Sequence[Any]) -> list[Any]:
        kept = self._call.arguments
        if len(args) != len(kept):
            raise TypeError(f"{self._call.name} takes {len(kept)} arguments, not {len(args)}")
        self._call.arguments = [
            new if taken else old for new, old, taken in zip(args, kept, self.inputs, strict=True)
        ]
        self._call.arguments = after = run_once(self._call, self.params)
        return [
            value.copy()
            for value, wanted in zip(after, self.outputs, strict=True)
            if wanted and is_array(value) and not DeviceArray.of(value)
        ]

    def __call__(self, *args: Any) -> list[Any]:
        return self.run_kernel(args)
