"""The one exception for files that cannot be used."""


class InputError(Exception):
    """A file is missing, damaged or ambiguous. The message is one line that names the file and the cause."""
