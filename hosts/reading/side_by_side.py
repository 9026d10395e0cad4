"""Reads many files in parallel. It uses processes, because decoding JSON holds the GIL."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 8
_BATCH_BYTES = 2 << 20
_WORTH_BYTES = {"fork": 16 << 20, "spawn": 128 << 20}
"""The least total input worth starting workers for. Spawning is slower: it imports sca again."""


def file_size(path: str | os.PathLike[str]) -> int:
    """The size of a file, or 0 if it is missing: reading it will report that."""
    try:
        return os.stat(path).st_size  # noqa: PTH116
    except OSError:
        return 0


def side_by_side(
    work: Callable[[Item], Result], items: Sequence[Item], size: Callable[[Item], int]
) -> Iterator[Result]:
    """Like `map(work, items)`: results keep their order, and an error is raised in its turn.

    `size` gives the bytes that an item will read, such as `file_size`. `work` is a module-level
    function or a `partial` of one. It must have no side effect, since it may run twice. Items and
    results are pickled, so return only what is needed.
    """
    sizes = list(map(size, items))
    # A fork is unsafe on macOS, and in any process that has other threads.
    method = "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
    workers = min(_processors(), len(items), MAX_WORKERS)
    done = 0
    if workers > 1 and sum(sizes) >= _WORTH_BYTES[method]:
        for result in _from_workers(work, _batches(items, sizes), workers, method):
            done += 1
            yield result
    yield from map(work, items[done:])


def _processors() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _batches(items: Sequence[Item], sizes: list[int]) -> Iterator[Sequence[Item]]:
    """Group items into batches of about `_BATCH_BYTES`, to reduce inter-process overhead."""
    start = total = 0
    for end, size in enumerate(sizes, 1):
        total += size
        if total >= _BATCH_BYTES or end == len(sizes):
            yield items[start:end]
            start, total = end, 0


def _from_workers(
    work: Callable[[Item], Result], batches: Iterable[Sequence[Item]], workers: int, method: str
) -> Iterator[Result]:
    """Yield results from worker processes, and stop silently at the first exception.

    The caller runs the remaining items itself, which raises any real error again. So a killed
    worker, or a sandbox with no semaphores, only costs time.
    """
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool: Executor | None = None
    try:
        pool = ProcessPoolExecutor(workers, get_context(method), _start_worker, (os.getpid(), work))
        running: deque[Future[list[Result]]] = deque()
        for batch in batches:
            running.append(pool.submit(_run_batch, batch))
            # Limit the batches in flight, or results would pile up in memory for a slow caller.
            if len(running) > 8 * workers:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
    except Exception:
        return
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


_WORK: list[Callable[[Any], Any]] = []
"""In a worker, the function to run. It is sent once, since its bound arguments may be large."""


def _run_batch(batch: Sequence[Item]) -> list[Any]:
    return list(map(_WORK[0], batch))


def _start_worker(parent: int, work: Callable[[Item], Result]) -> None:
    """Set up a worker: ignore Ctrl-C, and exit when the parent dies to free inherited locks."""

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    _WORK.append(work)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
