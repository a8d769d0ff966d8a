"""How numeric loops become machine code."""
