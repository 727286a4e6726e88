"""What only the reading room does: accounts, background work, and what its pages show."""
