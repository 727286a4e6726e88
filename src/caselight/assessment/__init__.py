"""From the doctor's decisions and the model's readings to each site's assessment and an outcome."""
