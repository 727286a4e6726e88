"""Tables and folders to cases."""
