"""Read the layers from a state dict or a checkpoint without running code from it, and write a state dict."""

import io
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from relulab.arrays import Array
from relulab.pytorch.layers import Layer
from relulab.pytorch.modules import layer_of
from relulab.storage import write_bytes

_REMEDY = "save it with torch.save(model.state_dict(), path), or with relulab.Network.save"
_DEPTH = 3


@dataclass(frozen=True, eq=False)
class TorchFile:
    """The Linear layers, the names of all other tensors, and what any stored optimiser says of its decay."""

    layers: list[Layer]
    others: list[str]
    weight_decays: list[float]
    decoupled: bool


class _Inert:
    """Takes the place of each class or function that a file names and torch does not trust, and does nothing."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


class _PlainDict:
    """Takes the place of a defaultdict, an AttributeDict or the like, since torch fills only dicts that it knows."""

    def __new__(cls, *arguments: object) -> Any:
        return OrderedDict()


def read_torch_file(path: Path) -> TorchFile:
    content = _load(path)
    mappings = dict(_mappings(content, "", _DEPTH))
    states = {place: mapping for place, mapping in mappings.items() if _linear_names(mapping)}
    if not states:
        found = "a pickled object, such as a whole module, which only its own code can open"
        raise ValueError(f"{path} holds {found if isinstance(content, _Inert) else 'no Linear layers'}; {_REMEDY}")
    if len(states) > 1 and "state_dict" not in states:
        raise ValueError(f"{path} holds several models, under {', '.join(map(repr, states))}; choose one and {_REMEDY}")
    state = states.get("state_dict") or next(iter(states.values()))
    names = _linear_names(state)
    try:
        layers = [_layer(name, state) for name in names]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    used = {f"{name}.{part}" for name in names for part in ("weight", "bias")}
    others = [str(key) for key, value in state.items() if isinstance(value, torch.Tensor) and key not in used]
    groups = [
        group
        for place, group in mappings.items()
        if "param_groups" in place and isinstance(group.get("weight_decay"), int | float) and group["weight_decay"] > 0
    ]
    decays = sorted({float(group["weight_decay"]) for group in groups})
    return TorchFile(layers, others, decays, any(group.get("decoupled_weight_decay") is True for group in groups))


def write_state_dict(path: Path, parameters: Mapping[str, Array]) -> None:
    archive = io.BytesIO()
    torch.save({key: torch.tensor(np.ascontiguousarray(values)) for key, values in parameters.items()}, archive)
    write_bytes(path, archive.getvalue())


def _load(path: Path) -> object:
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")
            # Hyper-parameters often hold a Namespace, a Path or a NumPy number, none of which is needed here.
            names = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
            stand_ins: list[Any] = [(_PlainDict if name.lower().endswith("dict") else _Inert, name) for name in names]
            with torch.serialization.safe_globals(stand_ins):
                return torch.load(file, map_location="cpu", weights_only=True)
    except Exception:  # pickle, zipfile and torch each have their own errors
        raise ValueError(
            f"{path} is damaged, or is not a relulab network, a torch state dict or a checkpoint that opens without "
            f"running its code; {_REMEDY}"
        ) from None


def _mappings(content: object, place: str, depth: int) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    if isinstance(content, Mapping):
        yield place, content
        for key, value in content.items() if depth else ():
            yield from _mappings(value, f"{place}/{key}" if place else str(key), depth - 1)
    elif isinstance(content, list | tuple):
        for index, value in enumerate(content):
            if isinstance(value, Mapping):
                yield from _mappings(value, f"{place}[{index}]", depth)


def _linear_names(state: Mapping[Any, Any]) -> list[str]:
    return [
        key.removesuffix(".weight")
        for key, value in state.items()
        if isinstance(key, str) and key.endswith(".weight") and isinstance(value, torch.Tensor) and value.ndim == 2
    ]


def _layer(name: str, state: Mapping[Any, Any]) -> Layer:
    weight, bias = state[f"{name}.weight"], state.get(f"{name}.bias")
    if bias is not None and not (isinstance(bias, torch.Tensor) and bias.shape == weight.shape[:1]):
        raise ValueError(f"{name}.bias is not one number for each of the layer's {len(weight)} outputs; {_REMEDY}")
    return layer_of(name, weight, bias)
