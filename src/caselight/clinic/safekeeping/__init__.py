"""Backups, checks for damage, erasure, and copies without identities."""
