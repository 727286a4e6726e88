"""`evaluate`: how good a library is on patients that its model has never seen."""
