"""`reproduce`: the tables of both papers, on the user's own data."""
