"""Text classification under label noise. `bench.api` is the public interface."""
