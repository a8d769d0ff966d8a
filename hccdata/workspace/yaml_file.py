"""Reads YAML into validated models, with errors that name the file, the key and the remedy."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from hccdata.errors import DefinitionError, suggestion

MAX_FILE_BYTES = 1_000_000

Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")

Text = Annotated[str, BeforeValidator(lambda value: json.dumps(value) if _is_typed(value) else value)]
"""Text, also where YAML took it for a number: a column called 2019, a status of 1."""

OneOrMore = Annotated[list[Item], BeforeValidator(lambda value: value if _is_list(value) else [value])]
"""A list whose brackets may be left out around a single entry."""


class Section(BaseModel):
    """A mapping in a file that users write. A key left without a value takes its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in keys and key not in cls.model_fields:
                context = {"key": key, "advice": suggestion(str(key), keys)}
                raise PydanticCustomError("unknown_key", "unknown key. {advice}", context)
        return {key: value for key, value in given.items() if value is not None or cls.keeps_blank(key)}

    @classmethod
    def keeps_blank(cls, key: str) -> bool:
        """Whether naming `key` without a value means something other than leaving it out."""
        return False


def load(path: Path, model: type[Model], label: str | None = None) -> Model:
    label = label or str(path)
    return validate(read(path, label), model, label)


def read(path: Path, label: str) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DefinitionError(f"{label}: over the limit of 1 MB for a definition. Is it a data file?")
        return _parse(path.read_bytes())
    except OSError as error:
        raise DefinitionError(f"{label}: cannot be read: {error.strerror}.") from None
    except yaml.reader.ReaderError:
        raise DefinitionError(f"{label}: not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DefinitionError(
            f"{label}, line {line}: {error.problem}. Indent with plain spaces (no tabs or "
            "no-break spaces), write each key once, and put "
            "single quotes around text that holds any of : # [ ] { } * \\"
        ) from None


@lru_cache(maxsize=256)
def _parse(content: bytes) -> Any:
    """Steps read the same few files over and over. The result is shared, so it is never changed."""
    return yaml.load(content, _Loader)


def validate(given: Any, model: type[Model], label: str, under: Sequence[str] = ()) -> Model:
    """`given` as a `model`. `under` is the key at which it stands in the file called `label`."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(problem, given, label, under) for problem in error.errors())
        raise DefinitionError("\n".join(problems)) from None


def _explain(problem: ErrorDetails, given: Any, label: str, under: Sequence[str]) -> str:
    keys = [*under, *_keys_in(given, problem["loc"])]
    found, context = problem["input"], problem.get("ctx", {})
    match problem["type"]:
        case "unknown_key":
            keys, message = [*keys, str(context["key"])], problem["msg"]
        case "missing":
            message = f'"{problem["loc"][-1]}" is missing. Add it.'
        case "literal_error":
            choices = re.findall(r"'([^']*)'", context["expected"])
            message = f'"{found}" is not a choice. {suggestion(str(found), choices)}'
        case "date_from_datetime_parsing" | "date_parsing":
            message = f'"{found}" is not a date like 2019-04-03, with the year first.'
        case "value_error":
            message = str(context["error"])
        case "model_type" | "dict_type":
            message = f'expected lines of "key: value", found {found!r:.60}. Check the indentation.'
        case _:
            message = f"{problem['msg'].replace('Input should be', 'expected')}, found {found!r:.60}."
    return f"{label}, key {'.'.join(keys)}: {message}" if keys else f"{label}: {message}"


def _keys_in(given: Any, location: Sequence[int | str]) -> Iterator[str]:
    """The parts of pydantic's location that the user wrote, with list entries counted from 1."""
    for part in location:
        if isinstance(given, dict) and part in given:
            yield str(part)
            given = given[part]
        elif isinstance(given, list) and isinstance(part, int):
            yield str(part + 1)
            given = given[part]


def _is_typed(value: Any) -> bool:
    return isinstance(value, int | float)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


class _Loader(yaml.SafeLoader):
    """Types a scalar only when nothing is lost: `No`, `007`, `1.10` and `1:30` stay as they were typed."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_lossless(self, node: yaml.ScalarNode) -> Any:
        value = json.loads(node.value)
        return value if json.dumps(value) == node.value else node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f'"{key.value}" is repeated', problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), None)
_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"^<<$"), None)
_Loader.add_implicit_resolver(
    "!lossless", re.compile(r"^(true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?)$"), None
)
_Loader.add_constructor("!lossless", _Loader.construct_lossless)
