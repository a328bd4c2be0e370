"""Where tasks run: in this process, on joblib's workers, or on a Dask cluster."""

import os
import signal
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from typing import Any

import joblib
from joblib.externals.loky.process_executor import BrokenProcessPool
from joblib.parallel import LokyBackend, get_active_backend

from fastrates.errors import InputError, RunError
from fastrates.problem.problem import Problem
from fastrates.study.worker import Parcel, serve, work

# A problem, and the further arguments of the function to call on it.
Job = tuple[Problem, tuple[Any, ...]]
CONNECT_SECONDS = 8
RESUME = "Finished trials are kept; run the same command again to finish the rest."


@contextmanager
def dask_client(address: str | None) -> Iterator[Any]:
    """A client for `address`, or that of an enclosing joblib.parallel_config, or None."""
    if address is None:
        yield getattr(get_active_backend()[0], "client", None)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--dask: Dask is not installed. In the checkout, run: pip install ".[dask]"'
        ) from None
    if not address.strip():
        raise InputError("--dask: the address is empty. Give the scheduler's, such as tcp://HOST:8786.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # Dask raises many kinds for a bad address
        raise InputError(
            f"--dask: cannot reach a scheduler at {address} ({str(error)[:100] or type(error).__name__}). "
            "Start one with `dask scheduler`, and check the address and port."
        ) from None
    with client:
        yield client


def is_configured() -> bool:
    """Whether an enclosing joblib.parallel_config has chosen a back end or a number of workers."""
    backend, jobs = get_active_backend()
    return jobs is not None or not isinstance(backend, LokyBackend)


def execute(
    function: Callable[..., Any], jobs: Sequence[Job], workers: int, client: Any = None
) -> Generator[Any, None, None]:
    """Yield function(problem, *arguments) for each job, in the order that they finish."""
    try:
        if client is not None:
            yield from _on_dask(function, jobs, client)
        elif workers == 1:
            yield from (function(problem, *arguments) for problem, arguments in jobs)
        else:
            yield from _on_joblib(function, jobs, workers)
    except BrokenProcessPool:
        raise RunError(f"A worker died, perhaps for lack of memory (try fewer --jobs). {RESUME}") from None
    except MemoryError:
        raise RunError(f"Out of memory. Use fewer --jobs or a smaller n. {RESUME}") from None


def _parcels(jobs: Sequence[Job], send: Callable[[Parcel], Any]) -> dict[str, tuple[Any, Any]]:
    """Each problem's population and state, packed and sent once. Problems share their populations."""
    populations: dict[str, Any] = {}
    sent = {}
    for problem in {problem.id: problem for problem, _ in jobs}.values():
        source = problem.population
        if source.identity not in populations:
            populations[source.identity] = send(Parcel.pack(source.identity, source, source))
        state = Parcel.pack(problem.id, problem.detach(), problem.loss)
        sent[problem.id] = (populations[source.identity], send(state))
    return sent


def _on_joblib(function: Callable[..., Any], jobs: Sequence[Job], workers: int) -> Iterator[Any]:
    parcels = _parcels(jobs, lambda parcel: parcel)
    calls = (joblib.delayed(work)(function, *parcels[problem.id], arguments) for problem, arguments in jobs)
    backend = get_active_backend()[0]
    watched = (
        joblib.parallel_config("loky", inner_max_num_threads=1, initializer=serve, initargs=(os.getpid(),))
        if isinstance(backend, LokyBackend)
        else nullcontext()
    )
    if not backend.supports_return_generator:
        # This back end returns only whole lists, so keep the lists short.
        with joblib.Parallel(workers) as parallel:
            while some := list(islice(calls, 4 * workers)):
                yield from parallel(some)
        return
    with watched, _interrupts_held():
        results = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)(calls)
    with warnings.catch_warnings(), closing(results):
        warnings.filterwarnings("ignore", message=".*(cancelled|not used)", module="joblib")
        yield from results


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers started inside inherit a blocked Ctrl-C, so none prints a traceback while it starts up."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    # Starting either tracker unblocks the signal, so they go first.
    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _on_dask(function: Callable[..., Any], jobs: Sequence[Job], client: Any) -> Iterator[Any]:
    from distributed import CancelledError, KilledWorker, as_completed
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    def send(parcel: Parcel) -> Any:
        # A task rather than a scatter: the scheduler can then replace a copy that dies with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="Sending large graph")
            return client.submit(Parcel, parcel.key, parcel.content, key=f"parcel-{uuid.uuid4().hex}")

    if not client.nthreads():
        warnings.warn("The Dask scheduler has no workers yet; waiting for one to join.", stacklevel=2)
    parcels = _parcels(jobs, send)
    futures = (
        client.submit(work, function, *parcels[problem.id], arguments, pure=False)
        for problem, arguments in jobs
    )
    running = as_completed(islice(futures, 5000), loop=client.loop)
    try:
        for future in running:
            yield future.result()
            future.release()
            running.update(islice(futures, 1))
    except KilledWorker:
        raise RunError(f"Dask workers keep dying on one task, perhaps for lack of memory. {RESUME}") from None
    except (CancelledError, CommClosedError, ClosedClientError):
        raise RunError(f"The Dask scheduler was lost. {RESUME}") from None
    finally:
        running.clear()
