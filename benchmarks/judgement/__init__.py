"""How well does an agent find corrections? See docs/benchmarks.md."""
