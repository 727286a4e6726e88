"""Drafting a report from an image's features and the doctor's keywords."""
