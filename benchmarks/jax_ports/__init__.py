"""JAX ports, where one is natural: fixed shapes, and no long chain of small dependent steps.

A port has the name, the module and the arguments of its source in `science`. Extents and step counts are
static, and an argument that the source overwrites is donated.
"""

import jax

jax.config.update("jax_enable_x64", True)
