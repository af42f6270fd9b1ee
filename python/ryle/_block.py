"""What all blocks share, and what those that keep a stream's state do."""

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from ._buffers import Input, Output, along
from ._places import Array, Place, Result, open_device, place_of

if TYPE_CHECKING:
    from ._native import _Stream

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Block:
    device: str
    """Where it runs, as "cpu" or "cuda:0"."""
    variant: str
    """The implementation that was chosen."""
    scratch_bytes: int
    """The device memory that it holds."""

    _input: Input
    _place: Place
    _whole_times: int

    def __init__(self, array: Array) -> None:
        self._place = place_of(array)
        self.device = self._place.device
        self._device = open_device(self.device)

    def _learn(self, facts: dict[str, Any]) -> None:
        self.variant, self.scratch_bytes = facts["variant"], facts["scratch_bytes"]

    def _times(self, length: int) -> int:
        """The samples in so many elements of the time axis, which may be packed or blocked."""
        times, spare = divmod(length * self._whole_times, self._input.length)
        if spare:
            raise ValueError(f"the input's time axis has length {length}, which cuts a sample")
        return times

    def _finished(self, result: Returned) -> Returned:
        """Waits, so that the block can be dropped."""
        self._device.finish(self._place.stream())
        return result

    def __repr__(self) -> str:
        return f"<ryle.{type(self).__name__} {self.variant} for {self._input.wanted}>"


class Streaming(Block):
    _native: "_Stream"
    _outputs: Sequence[Output]
    _output_axis: int

    def _call(self, work: Callable[..., int], *arguments: int) -> list[Result]:
        taken = [output.take() for output in self._outputs]
        count = work(self._place.stream(), *arguments, *[address for _, address in taken])
        return [array[along(self._output_axis, 0, count)] for array, _ in taken]

    def _join(self, calls: Sequence[list[Result]]) -> list[Result]:
        calls = [call for call in calls if call[0].shape[self._output_axis]] or calls[:1]
        if len(calls) == 1:
            return calls[0]
        return [self._place.join(parts, self._output_axis) for parts in zip(*calls, strict=True)]

    def _run(self, samples: Result) -> list[Result]:
        """Takes any number of times, in pieces no longer than the first array."""
        given = self._input
        axis = given.time_axis or 0
        if getattr(samples, "shape", None) != given.shape:
            length = given.check(samples, self._place.inspect("the input", samples)[1])
            if not length:
                return self._call(lambda *_: 0)
            if length > given.length:
                starts = range(0, length, given.length)
                pieces = [samples[along(axis, start, start + given.length)] for start in starts]
                return self._join([self._run(piece) for piece in pieces])
        _kept, address, length = given.take(samples)
        return self._call(self._native.run, address, self._times(length))

    def _flush(self) -> list[Result]:
        return self._call(self._native.flush)

    def _whole(self, samples: Array) -> list[Result]:
        results = self._finished(self._join([self._run(samples), self._flush()]))
        if not results[0].shape[self._output_axis]:
            raise ValueError(f"the input's {self._whole_times} times are too few for one output")
        return results

    def reset(self) -> None:
        """Starts a new stream."""
        self._native.reset(self._place.stream())


def arguments_of(
    made: Callable[Arguments, object],
) -> Callable[[Callable[..., Returned]], Callable[Arguments, Returned]]:
    """Declares that a function takes the arguments of a class, for type checkers and help()."""

    def declare(function: Callable[..., Returned]) -> Callable[Arguments, Returned]:
        signature = inspect.signature(made).replace(return_annotation=inspect.Signature.empty)
        vars(function)["__signature__"] = signature
        return function

    return declare
