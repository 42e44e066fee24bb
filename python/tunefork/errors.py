"""What goes wrong with the tuner or its input. A kernel that fails is a trial, not an error."""


class Error(RuntimeError):
    """The base of Tunefork's errors."""


class InvalidError(Error, ValueError):
    """Bad input, or a misused call."""


class UnsupportedError(InvalidError, NotImplementedError):
    """An argument that Kernel Tuner takes and Tunefork cannot honour."""


class NotFoundError(Error, LookupError):
    """A query that nothing answers."""


class UnavailableError(Error):
    """A missing device, driver, compiler or permission."""
