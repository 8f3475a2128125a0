"""Tools around the harness: checking and scaffolding plugins, inspecting noise, timing."""
