"""NumPy's own C routines for its distributions, which draw from a `bitgen_t` and so give NumPy's stream."""

import ctypes

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable, table_of
from anyjit.lib.random.marks import mark_use

_ROUTINES = """
    beta binomial bounded_bool_fill bounded_uint8_fill bounded_uint16_fill bounded_uint32_fill bounded_uint64
    bounded_uint64_fill buffered_bounded_bool buffered_bounded_uint8 buffered_bounded_uint16
    buffered_bounded_uint32 chisquare exponential f gamma geometric gumbel hypergeometric interval laplace
    logistic lognormal logseries multinomial multivariate_hypergeometric_count
    multivariate_hypergeometric_marginals negative_binomial noncentral_chisquare noncentral_f normal pareto
    poisson positive_int power rayleigh standard_cauchy standard_exponential standard_exponential_fill
    standard_exponential_fill_f standard_exponential_inv_fill standard_exponential_inv_fill_f standard_gamma
    standard_gamma_f standard_normal standard_normal_fill standard_normal_fill_f standard_t standard_uniform
    standard_uniform_fill standard_uniform_fill_f triangular uniform vonmises wald weibull zipf
""".split()
_PLACES = {name: at for at, name in enumerate(_ROUTINES)}
_LIBRARY = ctypes.CDLL(np.random._generator.__file__)
_ADDRESSES = cacheable(
    table_of([getattr(_LIBRARY, f"random_{name}") for name in _ROUTINES]), __name__, "addresses"
)


def draw(bits, name, result, *operands):
    """Calls a routine on a bit generator. Its `_block` goes last, and unused, to keep that alive."""
    if p.in_region():
        mark_use(bits._address)
    routine = p.read(_ADDRESSES, (_PLACES[name],))
    return p.call_address(routine, result, bits._address, *operands, bits._block)
