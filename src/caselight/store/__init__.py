"""A library on disk: SQLite, image files and models."""
