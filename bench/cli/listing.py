"""Small tables of users' text on the terminal."""

import click
from tabulate import tabulate


def one_line(text: str, width: int = 20) -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text[: width + 1])
    return shown if len(shown) <= width else shown[: width - 3] + "..."


def show_table(title: str, rows: list[list[str]], headers: list[str]) -> None:
    if rows:
        click.echo(f"\n{title}\n{tabulate(rows, headers, disable_numparse=True)}")
