"""Indexed SymPy expressions: their nodes, index binding, ranges and the table of functions."""
