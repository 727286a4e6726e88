"""The things that caselight speaks of."""
