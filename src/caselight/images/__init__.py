"""Decoding, and the field of view."""
