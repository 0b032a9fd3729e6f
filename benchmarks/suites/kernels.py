"""Large kernels and spectra on random data, each warm in a process of its own, on one thread."""

import numpy as np

from benchmarks.harness import in_fresh_process, peak_megabytes, timed
from relulab.kernels import ConvolutionalTangentKernel
from relulab.spectral import spectrum


def run(options):
    for work in (_convolutional, _spectrum):
        yield in_fresh_process(_measure, work)


def _measure(work):
    name, call = work(np.random.default_rng(0))
    return {"work": name, **timed(call)[1].cells(), "peak memory": f"{peak_megabytes():,.0f} MB"}


def _convolutional(random):
    kernel, images = ConvolutionalTangentKernel((32, 32, 3)), random.standard_normal((1000, 3072))
    kernel(images[:2], images[:2])
    return "convolutional tangent kernel, 1,000 images of 32×32×3, seven layers", lambda: kernel(images, images)


def _spectrum(random):
    X, y = random.uniform(-1, 1, (20_640, 8)), random.standard_normal(20_640)
    return "5⁸ Fourier coefficients of 20,640 rows", lambda: spectrum(X, y)
