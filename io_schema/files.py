"""Reads text and JSON, and replaces files atomically."""

import json
from pathlib import Path

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from io_schema.errors import InputError
from io_schema.writing import write_together

MAX_TEXT_BYTES = 1 << 30  # over a million scenarios' poses; anything larger is some other file


class Model(BaseModel):
    """Base of every file's model: unknown fields are ignored and numbers are finite."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)


def read_text(path: Path, errors: str = "strict") -> str:
    """The text of a Unicode file, with or without a byte-order mark."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: over {MAX_TEXT_BYTES >> 30} GB, the limit for a text file")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data), errors)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not Unicode text; save the file as UTF-8") from error


def validate[M: BaseModel](model: type[M], content: object, source: Path | str) -> M:
    """`content` as a `model`, or an error that names the source, the field and what was expected."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        expected = first["msg"].removeprefix("Value error, ")
        found = f", found {first['input']!r:.40}" if isinstance(first["input"], str | float | int) else ""
        raise InputError(f"{source}: {field or 'top level'}: {expected}{found}") from error


def read_json[M: BaseModel](path: Path, model: type[M]) -> M:
    try:
        content = orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error
    return validate(model, content, path)


def encode_json(content: object) -> bytes:
    """Indented, with a final line end."""
    return orjson.dumps(content, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def write_json(path: Path, content: BaseModel) -> None:
    write_atomically(path, encode_json(content.model_dump()))


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces `path` so that a reader, or a kill, meets the whole old file or the whole new one."""
    write_together({path: data})
