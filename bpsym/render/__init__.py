"""A derivation as a page: one structure, laid out by a template for each format."""
