"""What an argument of `bench plugins check` stands for."""

from pathlib import Path

from bench.core.errors import BenchError, unknown_name
from bench.core.plugin import Plugin
from bench.core.spec import KINDS, Kind
from bench.grid.choices import configure
from bench.grid.options import parse_entry, validated
from bench.registry.registry import Registry


def is_file(target: str) -> bool:
    return target.endswith(".py") and "=" not in target


def plugins_named(registry: Registry, target: str) -> list[tuple[Kind, Plugin]]:
    """Every plugin that a file registers, or every setting of `name:options`."""
    if is_file(target):
        path = Path(target).expanduser().resolve()
        entries = [entry for entry in registry.entries if entry.file and entry.file.path == path]
        if not entries or str(path) in registry.broken:
            raise BenchError(f"{target} does not load cleanly; the warning above says why.")
        return [(e.kind, validated(e.plugin, {}, f"{e.kind} {e.plugin.name!r}")) for e in entries]
    entry = parse_entry(target)
    if not (kinds := [kind for kind in KINDS if entry["name"] in registry.names(kind)]):
        raise unknown_name("plugin", entry["name"], (e.plugin.name for e in registry.entries))
    return [
        (kind, registry.make(kind, setting.choice))
        for kind in kinds
        for setting in configure(registry, kind, entry)
    ]
