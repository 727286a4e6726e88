"""What runs only in the reading room: accounts, jobs, uploads, and what its pages show."""
