"""A model: what it consists of, how it is trained, and how it reads."""
