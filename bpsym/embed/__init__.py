"""Derivations inside the user's own pages: marked files, Sphinx and Python-Markdown."""
