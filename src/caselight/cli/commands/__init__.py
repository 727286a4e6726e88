"""Each module here is one command: a function with the module's name."""
