"""Parameter ranges, declared once in constructors' annotations.

The config reader and the estimators both check values against those annotations.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from facebench.errors import FacebenchError


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


_NUMERIC = BeforeValidator(_not_boolean)

Number = Annotated[float, Field(allow_inf_nan=False), _NUMERIC]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _NUMERIC]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), _NUMERIC]
Fraction = Annotated[float, Field(ge=0, le=1), _NUMERIC]
Whole = Annotated[int, Field(ge=0), _NUMERIC]
Count = Annotated[int, Field(ge=1), _NUMERIC]
Side = Annotated[int, Field(ge=1, le=4096), _NUMERIC]
Size = tuple[Side, Side]  # width, height


@cache
def declared_type(factory: Callable[..., Any], name: str) -> Any:
    function = factory.__init__ if inspect.isclass(factory) else factory
    try:
        return get_type_hints(function, include_extras=True).get(name, Any)
    except (NameError, TypeError):  # A plug-in's annotations may be out of reach.
        return Any


def checked(factory: Callable[..., Any], name: str, value: object) -> Any:
    """`value`, converted to the type that `factory` declares for its parameter `name`."""
    return converted(value, declared_type(factory, name), name)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    settings = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(annotation, config=settings)


def converted(value: object, annotation: Any, name: str) -> Any:
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        causes = dict.fromkeys(
            problem["msg"]
            .removeprefix("Value error, ")
            .removeprefix("Input ")
            .replace("a valid tuple", "a list, in [brackets]")
            for problem in error.errors()
        )
        raise FacebenchError(f"{name} is {value!r:.60}: {' or '.join(causes)}") from None


def check_parameters(estimator: Any) -> None:
    """Refuse an estimator whose parameters lie outside their declared ranges."""
    for name, value in estimator.get_params(deep=False).items():
        if not isinstance(checked(type(estimator), name, value), str) and isinstance(value, str):
            raise FacebenchError(f"{name} is {value!r:.60}: should not be text")
