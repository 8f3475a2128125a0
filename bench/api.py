from bench.core.errors import BenchError
from bench.core.tokens import Tokens

__all__ = ["BenchError", "Tokens"]
