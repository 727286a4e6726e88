"""The graders. They predict with NumPy alone."""
