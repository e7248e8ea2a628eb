"""Checks arguments against a tool's JSON schema, and generates arguments that fit one."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from .. import sdk
from .patterns import matching
from .request import Json

_FORMATS = {
    "date": "2027-01-01",
    "date-time": "2027-01-01T00:00:00Z",
    "time": "00:00:00",
    "email": "someone@example.com",
    "uri": "https://example.com",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_DEEPEST = 6


def schema_of(spec: Json) -> Json:
    schema: Json = spec.get("inputSchema", {})
    return dict(schema.get("json", schema))


def unknown_arguments(spec: Json, arguments: Mapping[str, Any]) -> list[str]:
    """Return the arguments that are not in the tool's schema. The SDK silently drops these."""
    schema = schema_of(spec)
    if "properties" not in schema or schema.get("additionalProperties"):
        return []
    return [name for name in arguments if name not in schema["properties"]]


def fits(spec: Json, arguments: Any) -> bool:
    import jsonschema  # Slow to import, and only needed after a tool's error.

    return bool(jsonschema.Draft202012Validator(schema_of(spec)).is_valid(arguments))


def misfit(tool: Any, arguments: Any, *, in_short: bool = False) -> str | None:
    """Return why the tool's own validation would reject these arguments, or None if it would not.

    The message is the one that a model would get. With `in_short`, it is shortened for a person.
    """
    import jsonschema  # Slow to import, and only needed for a stub.

    try:
        if not sdk.check_arguments(tool, arguments):  # @tool converts "5" to 5, as JSON does not.
            jsonschema.validate(arguments, schema_of(tool.tool_spec))
    except jsonschema.ValidationError as error:
        return f"{error.json_path}: {error.message}"
    except (ValueError, TypeError) as error:
        if in_short and isinstance(cause := error.__cause__, ValidationError):
            places = ((".".join(map(str, one["loc"])), one["msg"]) for one in cause.errors())
            return "; ".join(f"{place}: {problem}" for place, problem in places)
        return str(error)
    return None


def example(schema: Json, name: str = "", root: Json | None = None, depth: int = 0) -> Any:
    """Return the simplest value that fits the schema. A free string is its argument's name."""
    root = root or schema
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].split("/")[-1]], name, root, depth)
    if choices := schema.get("enum") or [schema[k] for k in ("const",) if k in schema]:
        return choices[0]
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(options[0] if depth < _DEEPEST else options[-1], name, root, depth + 1)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        fields = {
            key: schema.get("properties", {}).get(key, {}) for key in schema.get("required", ())
        }
        return {key: example(field, key, root, depth + 1) for key, field in fields.items()}
    if "prefixItems" in schema:
        return [example(item, name, root, depth + 1) for item in schema["prefixItems"]]
    if kind == "array":
        count = schema.get("minItems", int(depth < _DEEPEST))
        return [example(schema.get("items", {}), name, root, depth + 1) for _ in range(count)]
    if kind in ("integer", "number"):
        least = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
        return min(max(least, 1), schema.get("maximum", schema.get("exclusiveMaximum", 1e99) - 1))
    if kind == "string" and "pattern" in schema:
        return matching(schema["pattern"], schema.get("minLength", 0))
    if kind == "string":
        text = name.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
        return _FORMATS.get(schema.get("format", ""), text)
    return False if kind == "boolean" else None
