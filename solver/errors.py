"""Exceptions for data that the localizer cannot use. Each message is one line that names the cause."""


class SolverError(Exception):
    """Base class: a problem with the user's data or settings, not a fault of the program."""


class MapError(SolverError):
    """The map cannot be used."""


class ScanError(SolverError):
    """The scan cannot be used."""


class BudgetError(SolverError):
    """A budget is too small for any answer. The message gives the amount needed."""

    def __init__(self, message: str, needed_bytes: float) -> None:
        super().__init__(message)
        self.needed_bytes = needed_bytes

    def __reduce__(self) -> tuple[type["BudgetError"], tuple[str, float]]:
        """Unpickling calls the class with `args` alone, and a pool of processes hangs if that fails."""
        return type(self), (str(self), self.needed_bytes)
