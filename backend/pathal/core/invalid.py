"""Pydantic's faults as sentences. They never quote a value, which may be a password."""

from collections.abc import Iterable, Mapping
from typing import Any

_MOST_SENTENCES = 5
# Parts of a fault's location that are not fields: where it was sent, and a union's members.
_NOT_FIELDS = {"body", "query", "path", "header", "int", "float", "str", "bool"}

_WHOLE, _NUMBER = "must be a whole number", "must be a number"
_RULES = {
    "missing": "is missing",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "multiple_of": "must be a multiple of {multiple_of}",
    "string_too_long": "can have at most {max_length} characters",
    "string_too_short": "needs {min_length} or more characters",
    "too_long": "can have at most {max_length} items",
    "too_short": "needs {min_length} or more items",
    "string_pattern_mismatch": "has a character that is not allowed, or is empty",
    "enum": "must be {expected}",
    "literal_error": "must be {expected}",
    "json_invalid": "is not valid JSON",
    "string_type": "must be text",
    "list_type": "must be a list",
    "uuid_parsing": "is not an id that pathal gives",
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), _WHOLE),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), _NUMBER),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "must be a JSON object"),
}

# Where the screens' name for a field is not its own.
_WORDS = {
    "mpp": "Microns per pixel",
    "patch_mpp": "Microns per pixel",
    "patch_size_px": "A patch's side",
    "max_patches": "Most patches a slide",
    "max_held_out_slides": "Most slides in each held-out set",
    "double_read_share": "Share read twice",
    "informative": "To grade",
    "confident": "To pseudo-label",
    "noisy": "To flag for review",
    "days": "Days valid",
}


def describe_invalid(faults: Iterable[Mapping[str, Any]], *, for_screen: bool = False) -> str:
    """Fields are named as a program sends them, or else as the screens show them."""
    sentences: dict[tuple[str, ...], str] = {}
    for fault in faults:
        parts = (str(part) for part in fault["loc"])
        path = tuple(part for part in parts if part.isidentifier() and part not in _NOT_FIELDS)
        sentences.setdefault(path, _sentence(fault, path, for_screen=for_screen))
        if len(sentences) == _MOST_SENTENCES:
            break
    return " ".join(sentences.values())


def _sentence(fault: Mapping[str, Any], path: tuple[str, ...], *, for_screen: bool) -> str:
    if fault["type"] == "extra_forbidden":
        return f"There is no field '{fault['loc'][-1]}'."
    name, is_percent = ".".join(path), False
    if path and for_screen:
        name = _WORDS.get(path[-1], path[-1].replace("_", " ").capitalize())
        is_percent = path[-1].endswith(("_share", "overlap"))
    if fault["type"] == "value_error":
        own = str(fault["ctx"]["error"]).rstrip(".")
        if name:
            return f"{name}: {own}."
        return f"{own[:1].upper()}{own[1:]}." if for_screen else f"{own}."
    limits = {key: _show(value, is_percent) for key, value in fault.get("ctx", {}).items()}
    return f"{name or 'The request'} {_RULES.get(fault['type'], 'is not valid').format(**limits)}."


def _show(limit: object, is_percent: bool) -> str:
    if not isinstance(limit, int | float):
        return str(limit)
    return f"{limit:.0%}" if is_percent else f"{limit:,.10g}"
