"""What lets `type` give the class of the object that a stand-in stands for."""


class StandIn:
    """A subclass has that class for its `_stands_for`."""
