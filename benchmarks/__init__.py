"""bpsym beside its peers. Run `python -m benchmarks` in a checkout, with the extra `benchmark` installed."""
