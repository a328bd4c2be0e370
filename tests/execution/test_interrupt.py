"""Workers, signals and kills, with real processes."""

import importlib
import os
import signal
import sys
import threading

import joblib
import pandas as pd
import psutil
import pytest
import tomli_w
from fixtures import own_classes
from fixtures.long_runs import COIN, PATIENCE, Listener, assert_same, run, started, wait_for
from threadpoolctl import threadpool_info, threadpool_limits

import fastrates as fr
from fastrates.execution.worker import one_blas_thread
from fastrates.store.folder import locked

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")

SPHERE = {
    "n": [8, 2000],
    "trials": 30,
    "data": {"kind": "sphere", "d": 3},
    "model": {"radius": 3.0},
    "sweep": {"model.loss": ["logistic", "squared_hinge"]},
}
SIZES = {"n": [20, 200], "trials": 20}


@pytest.fixture(scope="module")
def serial():
    return run(SPHERE)


def test_two_workers_give_the_trials_of_one(serial):
    assert_same(run(SPHERE, jobs=2), serial)


@pytest.mark.parametrize("backend", ["threading", "loky", "sequential"])
def test_an_enclosing_joblib_config_is_honoured(serial, backend, monkeypatch):
    used, parallel = [], joblib.Parallel

    def watched(*given, **named):
        used.append(parallel(*given, **named))
        return used[-1]

    monkeypatch.setattr(joblib, "Parallel", watched)
    with joblib.parallel_config(backend, n_jobs=2):
        assert_same(run(SPHERE, jobs=None), serial)
    expected = [] if backend == "sequential" else [(f"{backend}backend", 2)]
    assert [(type(one._backend).__name__.lower(), one.n_jobs) for one in used] == expected


def test_one_thread_leaving_does_not_lift_the_blas_limit_of_another():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before


@pytest.fixture
def write_classes(tmp_path, monkeypatch):
    def write(classes=own_classes.CLASSES, helper=own_classes.HELPER):
        (tmp_path / "my_helper.py").write_text(helper)
        (tmp_path / "my_classes.py").write_text(classes.format(helper="my_helper"))
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("my_classes").problems()

    def forget():
        for name in ("my_helper", "my_classes"):
            sys.modules.pop(name, None)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    forget()


def test_own_classes_run_in_parallel_and_an_edit_never_reuses_their_trials(tmp_path, write_classes):
    edits = [
        {},
        {"helper": own_classes.HELPER.replace("2.0", "2.5")},
        {"classes": own_classes.CLASSES.replace("0.3 * x", "0.25 * x")},
    ]
    for edit in edits:
        problems, listener = write_classes(**edit), Listener()
        assert_same(
            run(SIZES, tmp_path / "out", 2, problems=problems, observer=listener),
            run(SIZES, problems=problems),
        )
        assert listener.tasks == 2
    listener = Listener()
    run(SIZES, tmp_path / "out", problems=write_classes(), observer=listener)
    assert listener.tasks == 0


def test_a_class_that_cannot_be_pickled_is_refused_for_processes_only():
    class Guarded(fr.Logistic):
        guard = threading.Lock()

    problems = [fr.Problem(fr.Sphere(d=1), Guarded(), radius=1.0)]
    with pytest.raises(fr.InputError, match=r"Guarded.*jobs=1"):
        run(SIZES, jobs=2, problems=problems)
    with joblib.parallel_config("threading"):
        assert_same(run(SIZES, jobs=2, problems=problems), run(SIZES, problems=problems))


def test_classes_in_an_unguarded_script_run_in_parallel(tmp_path):
    (tmp_path / "my_helper.py").write_text(own_classes.HELPER)
    ending = f"one, two = (fr.run({SIZES}, jobs=j, problems=problems()).trials for j in (1, 2))\n"
    script = own_classes.CLASSES.format(helper="my_helper") + ending + "print(len(two), one.equals(two))"
    (tmp_path / "script.py").write_text(script)
    with started(tmp_path / "script.py") as process:
        assert process.communicate(timeout=PATIENCE) == ("40 True\n", "")


def _kill_a_worker(pid):
    next(child for child in psutil.Process(pid).children() if "LokyProcess" in str(child.cmdline())).kill()


BLOWS = {
    "Ctrl-C": (lambda pid: os.killpg(pid, signal.SIGINT), 130),
    "SIGKILL": (lambda pid: os.kill(pid, signal.SIGKILL), -signal.SIGKILL),
    "SIGTERM": (lambda pid: os.kill(pid, signal.SIGTERM), 130),
    "dead worker": (_kill_a_worker, 1),
}


def test_a_run_survives_each_kind_of_kill_with_nothing_lost_or_changed(tmp_path):
    # Far more trials than can finish, so that every blow finds the run at work.
    # On the line, no worker has to load Numba.
    line = COIN["data"] | {"points": [[1], [0.5], [-0.6]]}
    config, out = COIN | {"n": [10**6], "trials": 3 * 10**6, "data": line}, tmp_path / "out"
    (tmp_path / "long.toml").write_text(tomli_w.dumps(config))
    command = ("run", tmp_path / "long.toml", "--out", out, "--jobs", 2, "--no-report")

    def parts():
        return {path.name: path.read_bytes() for path in out.glob("trials/*.parquet")}

    for blow, (strike, status) in BLOWS.items():
        before = parts()
        with started("-m", "fastrates", *command) as process:
            wait_for(lambda before=before: len(list(out.glob("trials/*.parquet"))) > len(before))
            with pytest.raises(fr.InputError, match="in use"), locked(out):
                pass
            strike(process.pid)
            # Every worker holds these pipes, so they close only when the last of them is gone.
            errors = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == status, errors
        assert blow == "SIGKILL" or ("same command again" in errors and "Traceback" not in errors), errors
        assert before.items() <= parts().items()

    stored = pd.read_parquet(out / "trials")
    config["trials"] = int(stored.trial.max()) + 100
    resumed = run(config, out)
    assert_same(resumed, run(config))
    assert resumed.trials.iloc[stored.trial].reset_index(drop=True).equals(stored)


STUBBORN = """
import os, signal, time
from fastrates.execution import interrupts
interrupts.GRACE_SECONDS = 0.2
with interrupts.stop_on_signal("Interrupted."):
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1000)
    except KeyboardInterrupt:
        {reaction}
"""


@pytest.mark.parametrize(
    "reaction", ["time.sleep(1000)", "raise ImportError", "pass", "os.kill(os.getpid(), signal.SIGINT)"]
)
def test_ctrl_c_ends_the_command_whatever_a_library_does_with_it(reaction):
    with started("-c", STUBBORN.format(reaction=reaction)) as process:
        assert process.communicate(timeout=PATIENCE) == ("", "Interrupted.\n")
    assert process.returncode == 130
