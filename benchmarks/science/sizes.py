"""Problem sizes."""


def side(full: int, scale: float, power: int = 1) -> int:
    """An extent that is `full` at scale 1, for a problem whose work grows as this power of it."""
    return max(4, round(full * scale ** (1 / power)))
