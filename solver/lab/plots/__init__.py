"""A plot each for `bench`, `diagnose` and `inspect`."""
