"""What an image of a module holds: finding it, checking it for leaks, and building it."""
