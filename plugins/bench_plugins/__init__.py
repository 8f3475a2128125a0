"""The built-in plugins. They import `bench.api` alone, like any other plugin."""
