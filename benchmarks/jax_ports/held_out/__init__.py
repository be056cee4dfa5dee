"""JAX ports of `science.held_out`. Programs whose shapes depend on their data have none."""
