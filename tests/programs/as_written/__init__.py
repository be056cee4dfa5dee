"""Programs that were written with no thought of a compiler. Each module's CASES are calls of them."""
