"""The base of data sources, whose fields are their config keys."""

from dataclasses import dataclass, fields

from facebench.parameters import checked


@dataclass(frozen=True)
class Settings:
    """Checks each field and converts it to its annotated type, as the config reader does."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = checked(type(self), field.name, getattr(self, field.name))
            object.__setattr__(self, field.name, value)
