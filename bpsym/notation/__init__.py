"""How names and formulas are written: presets, one printer, and its LaTeX and Unicode vocabularies."""
