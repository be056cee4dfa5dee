"""Making, viewing, indexing, combining, reducing and sorting arrays."""
