"""Reading keywords and reports into findings, each with its status and qualifiers."""
