"""Where faces come from. A source's fields are its config keys, and `load` reads it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from facebench.data.faces import Faces
from facebench.data.folders import load_folder
from facebench.data.orl import load_orl
from facebench.data.settings import Settings
from facebench.parameters import Size


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"should be a regular expression, such as '^(.+)_' ({error})") from None
    return pattern


def _one_or_more(value: object) -> object:
    return (value,) if isinstance(value, str) else value


Expression = Annotated[str, AfterValidator(_compiles)]
Globs = Annotated[tuple[str, ...], BeforeValidator(_one_or_more)]


@dataclass(frozen=True)
class ORL(Settings):
    """The ORL (AT&T) faces: 40 people, 10 images each, fetched on first use."""

    size: Size | None = None

    def load(self) -> Faces:
        return load_orl(self.size)


@dataclass(frozen=True)
class Folder(Settings):
    """A folder or zip archive, with a folder for each person or the person in each file name."""

    path: Path
    pattern: Expression | None = None
    include: Globs = ()
    exclude: Globs = ()
    size: Size | None = None

    def load(self) -> Faces:
        path = self.path.expanduser()
        return load_folder(path, self.pattern, self.include, self.exclude, self.size)
