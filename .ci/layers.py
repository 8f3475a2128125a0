"""Runs import-linter on the checkout, where it would otherwise find the installed plugins."""

import sys

from importlinter.cli import lint_imports

sys.path.insert(0, "plugins")
sys.exit(lint_imports(no_logo=True))
