import json
from typing import Any

import click

from bench.cli.selection import plugin_flag


@click.group("plugins")
def command() -> None:
    """See, scaffold and check plugins."""


@command.command("list")
@plugin_flag
def list_plugins(plugins: tuple[str, ...]) -> None:
    """Show every plugin with its options, and any that failed to load."""
    from rich.console import Console
    from rich.table import Table

    from bench.core.spec import KINDS
    from bench.grid.expand import load_registry

    entries = load_registry(list(plugins)).entries
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 100
    for kind in KINDS:
        table = Table(box=None, title=f"{kind}s", title_justify="left", title_style="bold")
        table.add_column(no_wrap=True, style="cyan")
        table.add_column(overflow="fold")
        table.show_header = False
        for entry in (entry for entry in entries if entry.kind == kind):
            lines = [(entry.plugin.__doc__ or "").strip().partition("\n")[0]]
            options = [_option(name, field) for name, field in entry.plugin.model_fields.items()]
            lines += [f"options: {', '.join(options)}"] if options else []
            lines += [f"from {entry.origin}"] if entry.origin != "label-noise-bench" else []
            table.add_row(entry.plugin.name, "\n".join(filter(None, lines)))
        console.print(table, "")


def _option(name: str, field: Any) -> str:
    if field.is_required():
        return f"{name} (required)"
    default = field.get_default(call_default_factory=True)
    return f"{name}={json.dumps(default, default=str, separators=(',', ':'))}"
