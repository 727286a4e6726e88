"""A visit's way from the queue to a signed report."""
