"""From graded cases and reports to a model."""
