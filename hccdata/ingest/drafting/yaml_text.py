"""Writes users' text into YAML so that it stays text."""

import yaml


def quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()


def comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
