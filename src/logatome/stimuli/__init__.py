"""Conditions, and the rendering of a stimulus."""
