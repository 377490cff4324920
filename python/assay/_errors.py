"""What the package raises and warns of."""

import importlib
import inspect
import warnings


class AssayError(Exception):
    """A store, a run or a query cannot be read. The message says what to do."""


class AssayWarning(UserWarning):
    """A run was left out, or is damaged, retracted or unfinished."""


class Damage(AssayError):
    """A fault of one run's files, as opposed to one of the way to them."""


def warn(text: str) -> None:
    """Warn at the caller's line, however deep in the package this is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, AssayWarning, stacklevel=level)


def need(purpose: str, *packages: str) -> None:
    """Fail unless some optional packages are installed."""
    for package in packages:
        try:
            importlib.import_module(package)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"{purpose} needs {package}; run: pip install {' '.join(packages)}",
                name=package,
            ) from error
