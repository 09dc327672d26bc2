"""Prints a short table."""

from collections.abc import Iterable, Sequence

import click


def echo_table(rows: Iterable[Sequence[str]], align: str) -> None:
    """`align` has a `<` or a `>` for each column."""
    cells = list(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map("{:{}{}}".format, row, align, widths)).rstrip() for row in cells)
    click.echo("\n".join(lines))
