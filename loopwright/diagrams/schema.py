"""The JSON Schema of diagram files, generated from the block types that are known."""

from inspect import cleandoc
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from loopwright.blocks import registry
from loopwright.blocks.block import Block
from loopwright.diagrams.settings import Settings
from loopwright.diagrams.storage import FORMAT

Schema = dict[str, Any]

_REFERENCE = {"type": "string", "pattern": r"^\$.", "description": "The value of a parameter of the diagram."}
_WIRE = {"type": "array", "items": {"type": "string"}, "minItems": 2, "maxItems": 2}


def schema() -> Schema:
    """What a diagram file may hold, for editors and validators. It covers imported and installed blocks too."""
    definitions = _Definitions()
    properties = {
        "$schema": {"type": "string", "description": "Where an editor finds this schema."},
        "format": {"const": FORMAT},
        "name": {"type": "string", "description": "The title of drawings and reports."},
        "parameters": {"type": "object", "description": 'Values that blocks refer to as "$name".'},
        "blocks": {"type": "object", "additionalProperties": definitions.any_of(Block), "description": "The blocks."},
        "wires": {"type": "array", "items": _WIRE, "description": 'Pairs such as ["pid.y", "plant.u"].'},
        "simulation": Settings.model_json_schema(schema_generator=_Generator),
    }
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "A Loopwright diagram",
        "type": "object",
        "properties": properties,
        "required": ["format", "blocks"],
        "additionalProperties": False,
        "$defs": dict(sorted(definitions.written.items())),
    }


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {"not": {}}  # No file can hold a Python object.

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _Definitions:
    """Pydantic's schemas of the blocks, with what files add: a "type", subclasses in a base's place, and "$name"."""

    def __init__(self) -> None:
        self.types = registry.block_types()
        bases = (base for kind in self.types.values() for base in kind.__mro__ if issubclass(base, Block))
        pointers, generated = models_json_schema(
            [(kind, "validation") for kind in dict.fromkeys(bases)], schema_generator=_Generator
        )
        self.kinds: dict[str, Any] = {pointer["$ref"]: kind for (kind, _), pointer in pointers.items()}
        self.written: dict[str, Schema] = {"reference": _REFERENCE}
        for key, definition in generated["$defs"].items():
            kind = self.kinds.get(_pointer(key)["$ref"])
            if kind is None:
                self.written[key] = self.adapted(definition)
            elif self.types.get(name := registry.name_of(kind)) is kind:
                self.written[name] = self.adapted(definition)
                self.written[name]["properties"]["type"] = {"const": name}

    def any_of(self, base: type[Block]) -> Schema:
        """A block of any type derived from `base`. Choosing by "type" gives editors one list of parameters to offer."""
        kinds = {name: kind for name, kind in self.types.items() if issubclass(kind, base)}
        choices = {"enum": list(kinds), "enumDescriptions": [summary(kind) for kind in kinds.values()]}
        self.written[key := f"any-{registry.name_of(base)}"] = {
            "type": "object",
            "properties": {"type": choices},
            "required": ["type"],
            "allOf": [
                {"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": _pointer(name)}
                for name in kinds
            ],
        }
        return _pointer(key)

    def adapted(self, part: Schema) -> Schema:
        part = dict(part)
        if part.get("$ref") in self.kinds:
            part |= self.any_of(self.kinds[part["$ref"]])
        if "anyOf" in part:
            part["anyOf"] = [self.adapted(choice) for choice in part["anyOf"]]
        if "prefixItems" in part:
            part["prefixItems"] = [self.or_reference(item) for item in part["prefixItems"]]
        if "properties" in part:
            part["properties"] = {name: self.or_reference(value) for name, value in part["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(part.get(key), dict):
                part[key] = self.or_reference(part[key])
        return part

    def or_reference(self, value: Schema) -> Schema:
        notes = {key: value[key] for key in ("description", "default") if key in value}
        rules = self.adapted({key: rule for key, rule in value.items() if key not in notes})
        choices = rules["anyOf"] if list(rules) == ["anyOf"] else [rules]
        return notes | {"anyOf": [*choices, _pointer("reference")]}


def summary(thing: object) -> str:
    """The first paragraph of a docstring, on one line."""
    return " ".join(cleandoc(thing.__doc__ or "").partition("\n\n")[0].split())


def _pointer(key: str) -> Schema:
    return {"$ref": f"#/$defs/{key}"}
