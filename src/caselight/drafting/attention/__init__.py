"""A transformer that attends between image regions and keywords, and can copy the keywords."""
