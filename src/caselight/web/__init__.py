"""The reading room: pages and the JSON API."""
