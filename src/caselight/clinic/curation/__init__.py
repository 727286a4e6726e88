"""Looking through the cases, and mending or retiring them."""
