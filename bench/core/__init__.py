"""The base types of plugins."""
