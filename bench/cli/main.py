"""The entry point: the list of commands, logging, and errors without tracebacks."""

import atexit
import gc
import io
import logging
import os
import shlex
import sys
from typing import Any

import click

from bench.cli.flags import gates, grids, plugins, tables
from bench.core.errors import BenchError, describe
from bench.core.terminal import echo
from bench.core.wording import printable_lines

INTERRUPTED = 130
SLEEPING_THREADS = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
"""On a busy machine, a thread that spins while it waits keeps the core from the one it waits for.

The libraries read these as they load, which is after a command has begun. Workers inherit them.
"""
log = logging.getLogger("bench")


class _ToStandardError(logging.Handler):
    """Looks the stream up for each message, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        echo(prefix + record.getMessage(), err=True)


def _warn_of_repeated_flags(command: click.Command, words: list[str]) -> None:
    """Of a flag that takes one value and is given several, click keeps the last in silence."""
    flags = [word.partition("=")[0] for word in words]
    for option in command.params:
        is_single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if is_single and flags.count(option.opts[0]) > 1:
            log.warning("%s takes one value, so only its last counts.", option.opts[0])
    if isinstance(command, click.Group) and (named := [w for w in words if w in command.commands]):
        _warn_of_repeated_flags(command.commands[named[0]], words)


def _add_debug_flag(command: click.Command) -> click.Command:
    def enable(context: click.Context, parameter: click.Parameter, value: bool) -> None:
        if value:
            log.setLevel(logging.DEBUG)

    flag = click.option(
        "--debug", is_flag=True, expose_value=False, callback=enable, help="Show tracebacks."
    )
    for subcommand in getattr(command, "commands", {}).values():
        _add_debug_flag(subcommand)
    return flag(command)


class _Bench(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for name, value in SLEEPING_THREADS.items():
            os.environ.setdefault(name, value)
        # The libraries leave a million objects that never die. Searching them takes seconds.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        log.handlers, log.propagate = [_ToStandardError()], False
        log.setLevel(logging.INFO)
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Redirected output would otherwise take a legacy code page on Windows.
            encoding = None if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="replace")
        return super().main(*args, **kwargs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _warn_of_repeated_flags(self, args)
        ctx.obj = shlex.join(["bench", *args])
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            # click prints it, and it may hold the name of a file.
            error.message = printable_lines(error.message)  # type: ignore[misc]
            raise
        except (click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            resumes = ctx.invoked_subcommand == "run"
            kept = " Finished runs are kept; the same command resumes." if resumes else ""
            echo(f"\nInterrupted.{kept}", err=True)
            ctx.exit(INTERRUPTED)
        except Exception as error:
            if log.isEnabledFor(logging.DEBUG):
                raise
            hint = "" if isinstance(error, BenchError) else " (--debug shows where)"
            echo(f"Error: {describe(error)}{hint}", err=True)
            ctx.exit(error.exit_code if isinstance(error, BenchError) else 1)


@click.group(
    cls=_Bench, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="label-noise-bench")
def main() -> None:
    """Text classification under label noise. Start with: bench run --grid demo"""


for _command in (
    *(grids.run, grids.report, gates.compare),
    *(tables.audit, tables.review, tables.fit, tables.predict),
    *(gates.speed, plugins.plugins, grids.noise, plugins.data),
):
    main.add_command(_command)
_add_debug_flag(main)
