"""The failures that a request can end in, apart from bad data, which is an InputError."""

from shadowcat.errors import ShadowcatError


class RefusedError(ShadowcatError):
    """`status` is the HTTP status of the reply."""

    def __init__(self, status: int, description: str) -> None:
        super().__init__(description)
        self.status = status


def unknown_object() -> RefusedError:
    """Another client's objects get the same answer as those that do not exist."""
    return RefusedError(404, "Unknown Object")


def other_design() -> RefusedError:
    """The study file was changed, and not every worker has been restarted since."""
    return RefusedError(503, "this worker has read another design than the database's, and must be restarted")
