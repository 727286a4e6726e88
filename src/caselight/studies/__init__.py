"""Measuring accuracy: of a library, and of the two papers' methods."""
