"""Arithmetic on pairs (high, low) of floats, good to about 31 digits. It must not be compiled with fast math."""

from numba import njit

Pair = tuple[float, float]

_strict = njit(cache=True, nogil=True, error_model="numpy")


@_strict
def exact_sum(a: float, b: float) -> Pair:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@_strict
def _halves(a: float) -> Pair:
    spread = 134217729.0 * a
    high = spread - (spread - a)
    return high, a - high


@_strict
def multiply(a: Pair, b: Pair) -> Pair:
    product = a[0] * b[0]
    (a_high, a_low), (b_high, b_low) = _halves(a[0]), _halves(b[0])
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    return exact_sum(product, error + (a[0] * b[1] + a[1] * b[0]))


@_strict
def subtract(a: Pair, b: Pair) -> Pair:
    total, error = exact_sum(a[0], -b[0])
    return exact_sum(total, error + (a[1] - b[1]))


@_strict
def divide(a: Pair, b: Pair) -> Pair:
    first = a[0] / b[0]
    return exact_sum(first, subtract(a, multiply(b, (first, 0.0)))[0] / b[0])
