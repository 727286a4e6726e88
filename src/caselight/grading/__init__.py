"""Features to grade, probabilities and nearest cases."""
