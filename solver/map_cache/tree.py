"""Takes a tree of dataclasses, tuples, lists and dicts apart into JSON and arrays, and puts it together again."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np

from solver.arrays import Array


def flattened(node: Any, arrays: list[Array]) -> Any:
    """The tree's outline, as JSON. Its arrays are appended to `arrays`, and the outline holds their indices."""
    if isinstance(node, np.ndarray | np.generic):
        arrays.append(np.asarray(node))
        return ["ndarray" if isinstance(node, np.ndarray) else "scalar", len(arrays) - 1]
    if isinstance(node, dict):
        return ["dict", {name: flattened(child, arrays) for name, child in node.items()}]
    if is_dataclass(node):
        return [type(node).__name__, [flattened(getattr(node, field.name), arrays) for field in fields(node)]]
    if isinstance(node, tuple | list):
        return [type(node).__name__, [flattened(child, arrays) for child in node]]
    return node


def rebuilt(root: type, outline: Any, arrays: Sequence[Array]) -> Any:
    """Makes no class but those that the annotations of `root` lead to."""
    classes = _classes_in(root)

    def build(node: Any) -> Any:
        match node:
            case ["ndarray", index]:
                return arrays[index]
            case ["scalar", index]:
                return arrays[index][()]
            case ["dict", children]:
                return {name: build(child) for name, child in children.items()}
            case ["tuple", children]:
                return tuple(map(build, children))
            case ["list", children]:
                return list(map(build, children))
            case [name, children]:
                return classes[name](*map(build, children))
        return node

    return build(outline)


def _classes_in(annotation: Any) -> dict[str, type]:
    is_record = isinstance(annotation, type) and (is_dataclass(annotation) or hasattr(annotation, "_fields"))
    found = {annotation.__name__: annotation} if is_record else {}
    for inner in get_type_hints(annotation).values() if is_record else get_args(annotation):
        found |= _classes_in(inner)
    return found
