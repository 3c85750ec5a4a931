"""Turns Python's values into the words that the engine takes for a parameter."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from pandoboost import _engine
from pandoboost._errors import InputError

_LISTS = (list, tuple, range, np.ndarray)


def _word(name: str, value: Any) -> str:
    """A list within a list is one word, as the sets of `interaction_constraints` are."""
    if isinstance(value, _LISTS):
        return ",".join(_word(name, item) for item in value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str | int | float | np.number):
        return str(value)
    raise InputError(f"`{name}` cannot be of the type {type(value).__name__}")


def words_of(name: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        mark = "=" if name == "grid" else ":"
        return [f"{_word(name, key)}{mark}{_word(name, item)}" for key, item in value.items()]
    if hasattr(value, "tolist") and np.ndim(value) > 0:
        value = value.tolist()
    return [_word(name, item) for item in (value if isinstance(value, _LISTS) else [value])]


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """A later layer overrides an earlier one, under whatever spelling.

    Within a layer, two spellings of a parameter must agree, or one would be ignored in silence.
    """
    params: dict[str, Any] = {}
    keys: dict[str, tuple[int, str]] = {}  # By parameter: its layer, and its spelling there.
    for place, layer in enumerate(layers):
        for key, value in layer.items():
            if value is None:
                params.pop(key, None)
                continue
            # With LightGBM's quantile objective, alpha is not another name for reg_alpha.
            is_quantile = key == "alpha" and any(
                each.get("objective") == "quantile" for each in layers
            )
            name = "quantile_alpha" if is_quantile else _engine.number_parameter(key) or key
            earlier_place, earlier = keys.get(name, (-1, key))
            if earlier_place == place and params[earlier] != value:
                raise InputError(
                    f"`{earlier}` is {params[earlier]} and `{key}` is {value}, "
                    "but they are one parameter; give only one"
                )
            params.pop(earlier, None)
            params[key], keys[name] = value, (place, key)
    return params


def encoded(params: Mapping[str, Any]) -> list[tuple[str, list[bytes]]]:
    """A parameter that is None keeps its default."""
    return [
        (name, [os.fsencode(word) for word in words_of(name, value)])
        for name, value in params.items()
        if value is not None
    ]


def decoded(word: str) -> int | float | str:
    """The value that the engine's word stands for."""
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            continue
    return word
