"""From a model to its derivation: the reverse sweep, the named rewrites and the matrix form."""
