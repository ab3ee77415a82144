"""Benchmarks of the release binary. `./dev bench --help` lists them."""
