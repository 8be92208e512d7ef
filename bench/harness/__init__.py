"""The benchmark that bench/run starts."""
