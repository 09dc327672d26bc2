"""The insides of the `sweep` method. Nothing here reads or writes the user's files."""
