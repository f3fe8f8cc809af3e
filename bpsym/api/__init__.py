"""The public face: wiring over the parts below."""
