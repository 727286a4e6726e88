"""Words, sides and negation."""
