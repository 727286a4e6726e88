"""Features and keywords to text."""
