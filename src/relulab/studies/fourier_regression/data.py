"""Read the table, and take each target's spectrum beside those of its shuffled copies."""

import numpy as np
from scipy.stats import rankdata

from relulab.arrays import Array
from relulab.data.scaling import Scaling
from relulab.kernels.fourier import MAX_FREQUENCIES
from relulab.spectral.table_spectrum import spectrum
from relulab.studies.common.reading import read_source
from relulab.studies.contract import Job
from relulab.studies.fourier_regression.settings import DataSettings, SpectrumSettings
from relulab.studies.fourier_regression.stored import Spectra, TargetSpectrum, save_coefficients

_MOST_TARGETS, _PEAKS = 30, 5


def run(job: Job, data: DataSettings, spectrum: SpectrumSettings) -> None:
    title, table = read_source(data)
    X, Y = (Scaling.of(values).apply(values) for values in (table.X, table.Y))
    if len(table.targets) > _MOST_TARGETS:
        raise ValueError(f"{title} gives {len(table.targets)} targets; list at most {_MOST_TARGETS} in data.targets")
    if not X.any():
        raise ValueError(f"{title}: every feature is constant; list others in data.features")
    targets = []
    for index, (name, y) in enumerate(zip(table.targets, Y.T, strict=True)):
        if not y.any():
            raise ValueError(f"{title}: {name!r} is constant and has no spectrum; leave it out of data.targets")
        print(f"Taking the spectrum of {name}", flush=True)
        kept = strongest_features(X, y, spectrum.most_features)
        features = [table.features[column] for column in kept]
        summary, coefficients = _measure(name, features, into_box(X[:, kept], spectrum.scaling), y, spectrum)
        save_coefficients(job.out, index, coefficients)
        targets.append(summary)
    Spectra(title, len(X), table.notes, targets).save(job.out)


def strongest_features(X: Array, y: Array, count: int) -> list[int]:
    """Return the columns of the standardised ``X`` that vary, or the ``count`` most correlated with ``y``."""
    varying = np.flatnonzero(X.any(axis=0))
    return sorted(varying[np.argsort(-np.abs(y @ X[:, varying]), kind="stable")[:count]].tolist())


def into_box(X: Array, scaling: str) -> Array:
    """Map columns that vary into (−1, 1). The basis is periodic, so the two ends stay one mean spacing apart."""
    if scaling == "ranks":
        return (2 * rankdata(X, axis=0) - 1) / len(X) - 1
    levels = np.array([len(np.unique(column)) for column in X.T])
    return (2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1) * (1 - 1 / levels)


def _measure(
    target: str, features: list[str], X: Array, y: Array, settings: SpectrumSettings
) -> tuple[TargetSpectrum, Array]:
    side = 2 * settings.max_frequency + 1
    if side ** len(features) > MAX_FREQUENCIES:
        raise ValueError(
            f"{side}^{len(features)} coefficients are over the limit of {MAX_FREQUENCIES:,}; lower "
            "spectrum.max_frequency or spectrum.most_features"
        )
    found, random = spectrum(X, y, settings.max_frequency), np.random.default_rng(settings.seed)
    # With k near the number of terms, every order would look right.
    k = min(settings.k, max(1, len(found.coefficients) // 10))
    shuffled = [
        spectrum(X, random.permutation(y), settings.max_frequency).energy_shares(k) for _ in range(settings.shuffles)
    ]
    peaks = [
        (int(place) + 1, found.frequencies[place].astype(int).tolist(), float(found.coefficients[place]))
        for place in np.argsort(-np.abs(found.coefficients), kind="stable")[:_PEAKS]
    ]
    return TargetSpectrum(target, features, k, found.energy_shares(k), shuffled, peaks), found.coefficients
