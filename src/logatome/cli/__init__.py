"""Thin commands over the public Python API."""
