"""Reading and writing tables and fitted sanitizers."""
