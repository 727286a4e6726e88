"""From an image to a reading."""
