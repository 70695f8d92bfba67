"""A digest of our own code, so that changed code never meets an old result in a cache."""

import re
from collections.abc import Iterable
from pathlib import Path

from facebench.files import digest

PACKAGE = Path(__file__).parent
# Docstrings and comments. A test checks that this matches nothing else in our source.
PROSE = re.compile(rb'""".*?"""|(^ *|  )# [^\n]*', re.DOTALL | re.MULTILINE)


def code_digest(files: Iterable[Path]) -> str:
    """Of these files of ours. Editing their prose changes nothing."""
    return digest([_without_prose(file.read_bytes()) for file in sorted(files)])


def _without_prose(source: bytes) -> list[bytes]:
    lines = PROSE.sub(b"", source).splitlines()
    return [line for line in lines if line.strip()]
