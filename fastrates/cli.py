"""The command line. Each command imports what it needs, so that --help is instant."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from fastrates import __version__
from fastrates.errors import InputError, RunError
from fastrates.study.interrupts import stop_on_signal

app = typer.Typer(
    help="Put learning bounds on trial. Start with: fastrates run quickstart",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Config = Annotated[
    str, typer.Argument(metavar="CONFIG", help="A TOML file, or the name of a shipped config.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where results go.  [default: results/NAME]")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Worker processes.  [default: every core]")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config key; may be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def _exit_status(if_interrupted: str = "") -> Iterator[None]:
    try:
        with stop_on_signal(f"Interrupted. {if_interrupted}".strip()):
            yield
    except BrokenPipeError:
        raise  # the reader, such as `head`, has seen enough, and Typer leaves quietly
    except (InputError, RunError, OSError, MemoryError) as error:
        reason = "out of memory. Ask for a smaller n, or fewer trials." * isinstance(error, MemoryError)
        typer.echo(f"Error: {reason or error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


def _config_and_folder(config: str, overrides: list[str] | None, out: Path | None) -> tuple[Any, Path]:
    from fastrates.study.config_file import read_config
    from fastrates.study.files import safe_name

    tables = read_config(config, overrides or ())
    return tables, out or Path("results") / safe_name(str(tables["name"]))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fastrates {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    config: Config,
    out: Out = None,
    jobs: Jobs = None,
    overrides: Overrides = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Replace what fastrates stored in the folder.")
    ] = False,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    fail_on_refuted: Annotated[
        bool, typer.Option("--fail-on-refuted", help="Exit 1 if a claim is refuted.")
    ] = False,
    report: Annotated[bool, typer.Option(help="Draw the figures and report.html.")] = True,
) -> None:
    """Run a config's trials, or finish them, and give the verdicts."""
    resume = f"Finished trials are kept; run the same command again{' without --fresh' * fresh} to resume."
    with _exit_status(resume):
        from fastrates import api, terminal

        tables, folder = _config_and_folder(config, overrides, out)
        with terminal.progress_bar() as observer:
            results = api.run(tables, folder, jobs, fresh=fresh, dask=dask, report=report, observer=observer)
        terminal.print_run(results)
    if fail_on_refuted and results.refuted:
        raise typer.Exit(1)


@app.command()
def describe(config: Config, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Print the constants, and estimate time and memory."""
    with _exit_status():
        from fastrates import api, terminal

        description = api.describe(_config_and_folder(config, overrides, None)[0])
        if as_json:
            typer.echo(json.dumps(description, indent=1))
        else:
            terminal.print_description(description)


@app.command()
def init(
    name: Annotated[str | None, typer.Argument(help="The config is written to NAME.toml.")] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write a config for this data file.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Write a commented config to start from."""
    with _exit_status():
        import shlex

        from fastrates.study.config_file import read_config
        from fastrates.study.template import write_template

        given = read_config({}, overrides or ())
        for key in given.keys() - {"name", "data"}:
            raise InputError(f"--set {key}: init takes only keys of the data file, as in --set data.label=1.")
        path, notes = write_template(name, data, given.get("data", {}))
        for note in notes:
            typer.echo(note)
        typer.echo(f"Wrote {path}. Next: fastrates run {shlex.quote(str(path))}")


@app.command()
def report(folder: Folder) -> None:
    """Draw a folder's figures and report.html again."""
    with _exit_status():
        from fastrates import api

        typer.echo(f"Wrote {api.redraw(folder)}")


@app.command()
def replay(
    folder: Folder,
    n: Annotated[float, typer.Option("--n", metavar="N", help="The sample size.")],
    trial: Annotated[int, typer.Option(metavar="K", help="The trial's number, from 0.")],
    problem: Annotated[str | None, typer.Option(metavar="P", help="The problem's id or label.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the sample as .csv or .npz.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild one trial, and check it against the stored row."""
    with _exit_status():
        from fastrates import api, terminal

        replayed = api.replay(folder, n, trial, problem)
        if save is not None:
            replayed.save(save)
        if as_json:
            typer.echo(json.dumps(replayed.values, indent=1))
        else:
            terminal.print_replay(replayed.values)
        if not replayed.values["matches"]:
            raise RunError(
                "The replay differs from the stored row. Compare the versions in run.json with yours."
            )


@app.command()
def audit(
    config: Config,
    out: Out = None,
    r: Annotated[float | None, typer.Option("--r", metavar="R", help="The size of the first shell.")] = None,
    as_printed: Annotated[
        bool, typer.Option("--as-printed", help="Take r as the lecture prints it.")
    ] = False,
    jobs: Jobs = None,
    overrides: Overrides = None,
    report: Annotated[bool, typer.Option(help="Draw the figures and report.html.")] = True,
) -> None:
    """Measure both sides of every step of the theorem's proof."""
    with _exit_status("An audit starts again from its beginning."):
        from fastrates import api, terminal

        tables, folder = _config_and_folder(config, overrides, out)
        with terminal.progress_bar() as observer:
            results = api.audit(
                tables, folder, jobs, r=r, as_printed=as_printed, report=report, observer=observer
            )
        terminal.print_audit(results)


def main() -> None:
    # Dask logs a traceback for each broken connection; the error that follows says what matters.
    logging.getLogger("distributed.client").disabled = True
    logging.getLogger("distributed.batched").disabled = True
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # not every console can show λ
    app()
