"""Replaying a function as a CUDA graph."""

import warnings
from collections.abc import Callable
from typing import Generic, TypeVar

import torch

from whist_env.errors import AgentError

T = TypeVar("T")

_WARM_UP_CALLS = 2


class Graphed(Generic[T]):
    """Runs a function twice as usual, and then replays it as a CUDA graph if it can be captured.

    A deal is thousands of small kernels, which take longer to launch than to run. The function is passed to
    each call and never stored: a reference cycle would let the garbage collector free a graph at any moment,
    and freeing one during another's capture breaks that capture.
    """

    def __init__(self) -> None:
        self._calls, self._stream = 0, torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, work: Callable[[], T]) -> T:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = work()
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if self._calls == _WARM_UP_CALLS + 1:
            self._capture(work)
        if self._graph is None:
            return work()
        self._graph.replay()
        return self._result

    def _capture(self, work: Callable[[], T]) -> None:
        """A capture runs no kernels, so a failed one leaves the tables as they were."""
        graph = torch.cuda.CUDAGraph()
        try:
            # The outer context restores the stream, which `graph` fails to do after an error. The mode is
            # thread-local because NCCL's watchdog thread makes CUDA calls of its own meanwhile.
            with (
                torch.cuda.stream(self._stream),
                torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
            ):
                self._result = work()
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, AgentError) as error:  # a real fault in the network is raised again by `work`
            reason = str(error.__context__ or error).partition("\n")[0]
            warnings.warn(f"training goes on without a CUDA graph, which is slower: {reason}", stacklevel=2)
        else:
            self._graph = graph
