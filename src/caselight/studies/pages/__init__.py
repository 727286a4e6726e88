"""Results as pages of tables and pictures, for the terminal, Markdown and HTML."""
