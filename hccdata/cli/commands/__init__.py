"""One module per command, holding a function of its name. Each imports what it needs when it runs."""
