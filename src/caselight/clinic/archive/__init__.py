"""Taking a clinic's past cases into its library."""
