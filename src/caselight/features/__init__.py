"""An image as a vector and a small grid of regions."""
