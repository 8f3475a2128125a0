"""A `--plugin` file with the helper modules that lie beside it."""

import sys
from dataclasses import dataclass
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Self

from bench.core.files import json_digest
from bench.registry.sources import follow_imports, module_file, read_source

MODULE_PREFIX = "_bench_plugin_"
_loaded_helpers: set[str] = set()


@dataclass(frozen=True)
class PluginFile:
    path: Path
    sources: dict[str, str]
    """By path relative to the file's folder. Workers on other machines rebuild it from these."""

    @classmethod
    def read(cls, path: Path) -> Self:
        folder = path.resolve().parent

        def beside(module: str) -> Path | None:
            return None if module.partition(".")[0] == "bench" else module_file(folder, module)

        main = folder / path.resolve().name
        files = set(follow_imports([("", main)], beside).values())
        packages = {
            folder / parent / "__init__.py"
            for file in files
            for parent in file.relative_to(folder).parents[:-1]
        }
        files |= {package for package in packages if package.is_file()}
        return cls(main, {file.relative_to(folder).as_posix(): read_source(file) for file in files})

    def at_hand(self, spare_folder: Path) -> "PluginFile":
        """Itself if this machine has the same files, else a copy written under `spare_folder`."""
        if self.path.is_file() and self.read(self.path) == self:
            return self
        folder = spare_folder / json_digest(self.sources)
        for name, source in self.sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(source, encoding="utf-8")
        return PluginFile(folder / self.path.name, self.sources)

    def load(self) -> ModuleType:
        """Runs the file afresh, so that a long-lived process sees edits to it and its helpers."""
        self._expose_helpers()
        module = ModuleType(MODULE_PREFIX + json_digest(str(self.path)))
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module
        # Cached bytecode is matched by size and whole seconds, so it can miss a quick edit.
        previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            exec(compile(self.sources[self.path.name], self.path, "exec"), vars(module))
        finally:
            sys.dont_write_bytecode = previous
        return module

    def _expose_helpers(self) -> None:
        helpers = {name.split("/")[0].removesuffix(".py") for name in self.sources}
        helpers.discard(self.path.stem)
        for name in list(sys.modules):
            top = name.partition(".")[0]
            if top in helpers and (top in _loaded_helpers or self._holds(sys.modules[name])):
                del sys.modules[name]
        _loaded_helpers.update(helpers - set(sys.modules))
        if helpers:
            folder = str(self.path.parent)
            sys.path[:] = [folder, *(place for place in sys.path if place != folder)]
            invalidate_caches()

    def _holds(self, module: ModuleType) -> bool:
        return Path(getattr(module, "__file__", None) or "").is_relative_to(self.path.parent)
