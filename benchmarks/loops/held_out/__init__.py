"""Loop ports of `science.held_out`."""
