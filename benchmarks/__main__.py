"""`python -m benchmarks [gradients] [commands] [scaling]` prints the tables of docs/performance.md."""

import os
import sys
from importlib import import_module

# One thread for all, set before any library loads. Child processes inherit it.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

PARTS = ["commands", "scaling", "gradients"]

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
for part in PARTS:
    if part in (sys.argv[1:] or PARTS):
        import_module(f"benchmarks.{part}").main()
