"""The default drafter: the clinic's shared wording, recombined clause by clause."""
