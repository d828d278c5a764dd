"""A released column, and its type in Arrow, `datasets` and JSON Schema."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

Kind = Literal["string", "int64", "float64", "bool", "strings", "image"]
Key = Literal["sentence", "sentence_id", "image_sha256", "image_phash"]

_ARROW = {
    "string": pa.string(),
    "int64": pa.int64(),
    "float64": pa.float64(),
    "bool": pa.bool_(),
    "strings": pa.list_(pa.field("element", pa.string())),  # the name under which Parquet gives it back
    "image": pa.struct([("bytes", pa.binary()), ("path", pa.string())]),
}


class Column(BaseModel):
    """One column of a released table."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: Kind
    description: str
    restricted: bool = Field(
        default=False, description="Holds other people's text or pictures: a stand-off release omits it."
    )
    key: Key | None = Field(default=None, description="What the column tells the leakage check.")
    source_column: str | None = Field(default=None, description="For an extra column, its name in the source file.")


def arrow_schema(columns: Sequence[Column]) -> pa.Schema:
    """The Parquet schema, with the metadata by which `datasets` knows an image."""
    features = {column.name: _feature(column.type) for column in columns}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.schema([(column.name, _ARROW[column.type]) for column in columns], metadata=metadata)


def _feature(kind: Kind) -> dict[str, Any]:
    if kind == "strings":
        return {"feature": _feature("string"), "_type": "Sequence"}  # every version of `datasets` reads this name
    return {"_type": "Image"} if kind == "image" else {"dtype": kind, "_type": "Value"}


def card_feature(column: Column) -> dict[str, str]:
    """The column in a dataset card's YAML."""
    return {"name": column.name, **({"sequence": "string"} if column.type == "strings" else {"dtype": column.type})}


def json_property(column: Column) -> dict[str, Any]:
    """The column in the JSON Schema of a row."""
    kinds = {"int64": "integer", "float64": "number", "bool": "boolean", "strings": "array", "image": "object"}
    schema: dict[str, Any] = {"description": column.description, "type": [kinds.get(column.type, "string"), "null"]}
    if column.type == "strings":
        schema["items"] = {"type": "string"}
    if column.type == "image":
        schema["properties"] = {"bytes": {"description": "The file's bytes."}, "path": {"type": "string"}}
        schema["required"] = ["bytes", "path"]
    return schema
