"""Whole programs in plain NumPy, with no concessions to a compiler. Each is its own NumPy baseline."""

from programs import Program

from science import algebra, basics, discrete, learning, physics, signals, stencils

SCIENCE: dict[str, Program] = {
    name: Program(function, function, arguments)
    for module in (basics, stencils, algebra, learning, physics, signals, discrete)
    for name, (function, arguments) in module.CASES.items()
}
