"""A step of the GPU check: the Python package on a real GPU gives the CPU's bytes."""

import importlib
import importlib.util
import time

import numpy as np

import pandoboost

ON_GPU = {
    "cupy": lambda cupy, array: cupy.asarray(array),
    "torch": lambda torch, array: torch.from_numpy(array).cuda(),
    "jax.numpy": lambda jax, array: jax.asarray(array),
}
rng = np.random.default_rng(0)
x = rng.standard_normal((1_000_000, 28), np.float32)
y = x[:, 0] * x[:, 1] + rng.standard_normal(len(x), np.float32)


def cubic(labels, margins):
    error = margins - labels
    return error * error * error, 1 + 3 * error * error


def median_error(labels, predictions):
    return np.median(np.abs(predictions - labels))


def fit(device, features=x, labels=y, **more):
    model = pandoboost.train({"rounds": 10, "device": device}, features, labels, **more)
    return model.to_json(), model.history


expected = fit("cpu")
assert fit("cuda") == expected
functions = {"objective": cubic, "eval_metric": median_error, "valid_fraction": 0.1}
assert fit("cuda", **functions) == fit("cpu", **functions)
model = pandoboost.Booster.from_json(expected[0])
scores = model.predict(x, device="cpu")
libraries = [name for name in ON_GPU if importlib.util.find_spec(name.split(".")[0])]
assert libraries, "there is no CuPy, PyTorch or JAX"
for name in libraries:
    features, labels = (ON_GPU[name](importlib.import_module(name), each) for each in (x, y))
    start = time.perf_counter()
    assert fit("cuda", features, labels) == expected, name
    seconds = time.perf_counter() - start
    assert np.array_equal(model.predict(features, device="cuda"), scores), name
    print(f"{name}: 10 rounds on 1M x 28 took {seconds:.2f} s")
