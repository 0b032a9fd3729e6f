import json
from dataclasses import replace

import numpy as np
import pytest

import relulab
from relulab import Certificate, Network
from tests import oracles

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(8, 2)), RANDOM.normal(size=8)


def test_an_undertrained_network_is_suboptimal_by_the_true_gap():
    (network,) = relulab.train(X, Y, lam=1e-2, width=8, seeds=[0], steps=200, skip=False)
    certificate = relulab.certify(network, X, Y, lam=1e-2)
    objective = np.mean((network.predict(X)[:, 0] - Y) ** 2) / 2 + 1e-2 * network.cost()
    assert certificate.status == "suboptimal"
    assert certificate.problem["skip"] is False
    assert certificate.gap == pytest.approx(1 - oracles.cone_program(X, Y, 1e-2, False) / objective, abs=2e-6)


def test_rescaling_an_optimum_keeps_it_optimal():
    best = relulab.solve(X, Y, 1e-2).network
    unbalanced = Network(7 * best.W, 7 * best.b, best.V / 7, best.A, best.c)
    assert relulab.certify(unbalanced, X, Y, 1e-2).status == "optimal"


def test_the_verdict_is_about_the_stated_problem():
    best = relulab.solve(X, Y + 5 * X[:, 0], 1e-2, skip=False).network
    assert relulab.certify(best, X, Y + 5 * X[:, 0], 1e-2).status == "optimal"
    with_skip = relulab.certify(best, X, Y + 5 * X[:, 0], 1e-2, skip=True)
    assert with_skip.status == "suboptimal"
    assert "with skip" in str(with_skip)


def test_at_zero_decay_only_an_interpolant_has_a_gap(tmp_path):
    x, y = [-1, 0, 1], [1, 0, 1]
    wasteful = Network([1, 1], [0, 0], [3, -1], A=[-1])
    assert relulab.certify(wasteful, x, y, 0).gap == pytest.approx(0.5)
    missing = relulab.certify(Network([1], [0], [1.9], A=[-1]), x, y, 0)
    assert (missing.status, missing.gap) == ("suboptimal", np.inf)
    missing.save(tmp_path / "certificate.json")
    assert "does not interpolate" in str(Certificate.load(tmp_path / "certificate.json"))


def test_a_bound_above_an_objective_raises():
    solution = relulab.solve(X, Y, 1e-2)
    inflated = replace(solution.certificate, lower_bound=1.001 * solution.certificate.objective)
    with pytest.raises(ArithmeticError, match="bug"):
        replace(solution, certificate=inflated).judge(solution.network)


def test_a_network_for_other_data_is_refused():
    best = relulab.solve(X, Y, 1e-2).network
    with pytest.raises(ValueError, match="2 inputs"):
        relulab.certify(best, X[:, :1], Y, 1e-2)
    with pytest.raises(ValueError, match="pass skip=True"):
        relulab.certify(best, X, Y, 1e-2, skip=False)


def test_a_certificate_survives_storage_and_damage_is_named(tmp_path):
    path, certificate = tmp_path / "certificate.json", relulab.solve(X, Y, 1e-2).certificate
    certificate.save(path)
    assert Certificate.load(path).to_dict() == certificate.to_dict()
    stored = json.loads(path.read_text())
    for damaged, message in [({**stored, "format_version": 99}, "upgrade"), ({"format_version": 1}, "lacks")]:
        path.write_text(json.dumps(damaged))
        with pytest.raises(ValueError, match=message):
            Certificate.load(path)
