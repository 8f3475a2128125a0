"""Loading plugins, and knowing what source they are made of."""
