"""The expected failures of file operations."""

from q.core.errors import InputError


class FileAccessError(InputError):
    """A path or an argument is unusable. The message is written so that a model can correct its call."""
