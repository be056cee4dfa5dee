"""Stand-ins for the results of `scipy.optimize`."""

import dataclasses
from typing import Any

from scipy import optimize

_MESSAGES = ("Solution found.", "Maximum number of function calls reached.", "NaN result encountered.")


@dataclasses.dataclass(eq=False)
class BoundedMinimum:
    x: Any
    fun: Any
    status: Any
    nfev: Any

    @property
    def success(self):
        return self.status == 0

    @property
    def nit(self):
        return self.nfev

    @staticmethod
    def in_python(x, fun, status, nfev):
        report = {"status": status, "success": status == 0, "message": _MESSAGES[status]}
        return optimize.OptimizeResult(fun=fun, **report, x=x, nfev=nfev, nit=nfev)


@dataclasses.dataclass(eq=False)
class Minimum:
    x: Any
    fun: Any
    nfev: Any
    nit: Any
    success: Any
    _xtol: Any

    @staticmethod
    def in_python(x, fun, nfev, nit, success, xtol):
        message = f"The search converged, with xtol = {xtol}" if success else "The search reached maxiter"
        return optimize.OptimizeResult(fun=fun, x=x, nit=nit, nfev=nfev, success=success, message=message)
