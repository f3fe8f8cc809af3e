"""Figures of a model: one layout, drawn as SVG or as TikZ."""
