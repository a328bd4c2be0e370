"""What runs in a worker process. It imports no more than a trial needs."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from threadpoolctl import ThreadpoolController

from fastrates.arrays import Array
from fastrates.errors import InputError
from fastrates.problem.identity import user_source
from fastrates.problem.problem import Problem


class Parcel(NamedTuple):
    """A pickled object on its way to a worker. As an array, joblib shares a large one instead of copying."""

    key: str
    content: Array

    @classmethod
    def pack(cls, key: str, thing: object, *carried: object) -> "Parcel":
        """The classes of `carried` travel as code, so workers need no copy of the user's files."""
        names = {base.__module__ for item in carried for base in type(item).__mro__ if user_source(base)}
        names -= {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        modules = [sys.modules[name] for name in names if name in sys.modules]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            return cls(key, np.frombuffer(cloudpickle.dumps(thing), np.uint8))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{type(carried[0]).__name__}: it cannot be sent to a worker ({error}). "
                "Keep open files and locks out of it, or run with jobs=1."
            ) from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


_last_population: dict[str, Any] = {}


@cache
def blas() -> ThreadpoolController:
    return ThreadpoolController()


def work(function: Callable[..., Any], population: Parcel, state: Parcel, arguments: tuple[Any, ...]) -> Any:
    source = _last_population.get(population.key)
    if source is None:
        source = pickle.loads(population.content.data)
        _last_population.clear()
        _last_population[population.key] = source
    # One BLAS thread: more would fight the other workers, and change the order of sums.
    with blas().limit(limits=1):
        return function(Problem.attach(source, pickle.loads(state.content.data)), *arguments)


def serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
