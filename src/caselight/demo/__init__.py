"""The whole job on synthetic cases."""
