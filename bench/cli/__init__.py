"""The `bench` command: a module per subcommand, with heavy imports inside the functions."""
