"""Reads a YAML file into a settings model, and explains what is wrong with it."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from edge.errors import UserError
from edge.settings.station import Settings

SYSTEM_CONFIG = Path("/etc/cropscout/station.yaml")
_DECIMAL = re.compile(r"[-+]?(0|[1-9]\d{0,30})(?P<fraction>\.\d*([eE][-+]\d+)?)?")

Model = TypeVar("Model", bound=BaseModel)


def load_settings(config: Path | None = None, state: Path | None = None) -> Settings:
    """Settings from `config`, else from the installed file, else the defaults."""
    if config is None and SYSTEM_CONFIG.exists():
        config = SYSTEM_CONFIG
    settings = load_yaml(config, Settings) if config else Settings()
    return settings.model_copy(update={"state_dir": state}) if state else settings


def load_yaml(path: Path, model: type[Model]) -> Model:
    try:
        document = yaml.load(path.read_bytes(), _StrictLoader)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}. Correct the YAML there.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not YAML text. Save it as UTF-8.") from error
    try:
        return model.model_validate(document or {}, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems = [f"{path}: {_explain(problem, model)}" for problem in error.errors()]
        raise UserError("\n".join(problems)) from error


class _StrictLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a repeated key: YAML would silently drop the first, perhaps a safety limit."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: yaml.ScalarNode) -> int | float | str:
        """YAML would read 020 as 16 and 1:30 as 90. These stay text, for the model to judge."""
        if not (match := _DECIMAL.fullmatch(node.value)):
            return str(node.value)
        return float(node.value) if match["fraction"] else int(node.value)


for _tag in ("int", "float", "timestamp"):
    _StrictLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _StrictLoader.construct_decimal)


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    location = [str(part) for part in problem["loc"] if part != "[key]"]
    key = ".".join(location) or "the file"
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'. Did you mean '{_nearest_key(location, model)}'?"
    if problem["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        nearest = _nearest(str(problem["input"]), choices)
        return (
            f"{key} cannot be '{problem['input']}'. Did you mean '{nearest}'? "
            f"The choices are {', '.join(choices)}."
        )
    if problem["type"] == "string_type":
        return f"{key} must be text. Give it a value, in quotes."
    if problem["type"] in ("int_parsing", "float_parsing"):
        return f"{key} must be a plain number, with no unit, and a point before any decimals."
    if problem["type"] == "model_type":
        return f"{key} must hold 'key: value' lines."
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}."


def _nearest_key(location: list[str], model: type[BaseModel]) -> str:
    keys = list(_keys(model))
    misplaced = [key for key in keys if key.rpartition(".")[2] == location[-1]]
    parent = ".".join(location[:-1])
    siblings = [key for key in keys if key.rpartition(".")[0] == parent]
    return _nearest(".".join(location), misplaced or siblings or keys)


def _keys(model: type[BaseModel], prefix: str = "") -> Iterable[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if hasattr(kind, "model_fields"):
                yield from _keys(kind, f"{prefix}{name}.")  # type: ignore[arg-type]


def _nearest(word: str, choices: list[str]) -> str:
    return difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]
