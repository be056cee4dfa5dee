"""What compiled code asks of the interpreter while it runs."""
