"""The JSON API. What could name a patient travels in a body or header, never in a URL."""
