"""Scores for grades and drafts."""
