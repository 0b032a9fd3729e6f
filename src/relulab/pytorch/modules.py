"""``Network.from_torch`` and ``Network.to_torch``."""

import copy
import warnings

import numpy as np
import torch

from relulab.arrays import Array, as_finite
from relulab.network import Network
from relulab.pytorch.layers import Layer, Wiring, list_layers, wirings

# Small inputs expose a smooth activation, and large ones a clipped one.
_PROBE_SCALES = np.repeat(10.0 ** np.arange(-2, 5), 32)[:, None]
_ROUNDING_ALLOWED = 200


class SkipNetwork(torch.nn.Module):
    """output(relu(hidden(x))) + skip(x)."""

    def __init__(self, hidden: torch.nn.Linear, output: torch.nn.Linear, skip: torch.nn.Linear) -> None:
        super().__init__()
        self.hidden, self.output, self.skip = hidden, output, skip

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.output(torch.relu(self.hidden(x))) + self.skip(x)


def to_module(network: Network) -> torch.nn.Module:
    W, b, V = network.W, network.b, network.V
    if network.width == 0:  # torch warns of an empty layer
        W, b, V = np.zeros((1, network.n_inputs)), np.zeros(1), np.zeros((1, network.n_outputs))
    hidden, output = _linear(W, b), _linear(V.T, network.c)
    if network.skip:
        return SkipNetwork(hidden, output, _linear(network.A.T, None))
    return torch.nn.Sequential(hidden, torch.nn.ReLU(), output)


def from_module(module: object) -> Network:
    if not isinstance(module, torch.nn.Module):
        raise ValueError(
            f"from_torch takes a torch.nn.Module, not {type(module).__name__}; load a state dict into its model first"
        )
    layers = [
        layer_of(name, part.weight, part.bias)
        for name, part in module.named_modules()
        if isinstance(part, torch.nn.Linear)
    ]
    candidates = wirings(layers)
    if not candidates:
        raise ValueError(
            f"the module is not Linear-ReLU-Linear with an optional Linear skip: its Linear layers are "
            f"{list_layers(layers)}; pass the part of the model that is"
        )
    wiring = next((wiring for wiring in candidates if _computes(module, wiring)), None)
    if wiring is None:
        raise ValueError(
            "on test points the module does not compute output(relu(hidden(x))) + skip(x) from its Linear layers; "
            "use ReLU, and move any scaling, normalisation or further activation out of the module"
        )
    if wiring.hidden.bias is None or not wiring.output_biases:
        warnings.warn(
            "the module lacks a bias, which becomes zero here. relulab.certify compares with networks that have every "
            "bias, so its `suboptimal` does not apply to this model; the command `relulab certify` allows for that",
            stacklevel=3,
        )
    return wiring.network()


def layer_of(name: str, weight: torch.Tensor, bias: torch.Tensor | None) -> Layer:
    return Layer(name, _array(weight, f"{name}.weight"), None if bias is None else _array(bias, f"{name}.bias"))


def _array(tensor: torch.Tensor, name: str) -> Array:
    if not tensor.is_floating_point() or tensor.is_meta or tensor.layout != torch.strided:
        raise ValueError(f"{name} does not hold plain floating-point numbers; give the trained, unquantised model")
    return as_finite(tensor.detach().cpu().double().numpy(), name)


def _linear(weight: Array, bias: Array | None) -> torch.nn.Linear:
    # On the meta device the layer draws no random numbers, which would shift the caller's seeded stream.
    layer = torch.nn.Linear(weight.shape[1], weight.shape[0], bias=bias is not None, device="meta")
    layer.weight = torch.nn.Parameter(torch.tensor(np.ascontiguousarray(weight)))
    if bias is not None:
        layer.bias = torch.nn.Parameter(torch.tensor(bias))
    return layer


def _computes(module: torch.nn.Module, wiring: Wiring) -> bool:
    network = wiring.network()
    points = _PROBE_SCALES * np.random.default_rng(0).standard_normal((len(_PROBE_SCALES), network.n_inputs))
    points = points.astype(np.float32).astype(np.float64)
    sizes = Network(abs(network.W), abs(network.b), abs(network.V), abs(network.A), abs(network.c))
    expected, terms = network.predict(points), sizes.predict(np.abs(points))
    # float32 is for a forward that casts its input.
    for dtype in (torch.float64, torch.float32):
        try:
            with torch.no_grad():
                found = copy.deepcopy(module).to("cpu", dtype).eval()(torch.tensor(points, dtype=dtype))
                outputs = found.double().numpy().reshape(expected.shape)
                rounding = max(torch.finfo(dtype).eps, torch.finfo(found.dtype).eps)
        except Exception:  # the user's forward may fail in any way on inputs that it does not expect
            continue
        return bool(np.all(np.abs(outputs - expected) <= _ROUNDING_ALLOWED * rounding * terms))
    return False
