import logging

import numpy as np
import pytest
from scipy import stats

from skpriv.dp.sgd import (
    PrivateDescent,
    add_remove_budget,
    noise_multiplier,
    reseed,
    root_logger_kept,
)

torch = pytest.importorskip("torch", reason="needs skpriv's torch extra")


def worst_case_delta(epsilon, sigma, rate, n_steps):
    """Compose, on a grid of losses, the steps in which a gradient of +1 is replaced by -1."""
    x, dx = np.linspace(-1 - 12 * sigma, 1 + 12 * sigma, 100_001, retstep=True)
    p, q = (
        (1 - rate) * stats.norm.pdf(x, 0, sigma) + rate * stats.norm.pdf(x, shift, sigma)
        for shift in (1, -1)
    )
    size, width = 2**18, 10 * epsilon / 2**17
    cells = np.rint(np.log(p / q) / width).astype(int) % size
    total = np.fft.irfft(np.fft.rfft(np.bincount(cells, p * dx, size)) ** n_steps)[: size // 2]
    return np.sum(total * np.maximum(0, -np.expm1(epsilon - np.arange(size // 2) * width)))


@pytest.mark.parametrize(
    ("epsilon", "rate", "n_steps"),
    [(0.02, 0.25, 300), (1, 1.0, 20), (1, 0.25, 300), (5, 0.02, 500)],
)
def test_the_noise_covers_a_replaced_row_and_is_not_wasteful(epsilon, rate, n_steps):
    sigma = noise_multiplier(epsilon, 1e-6, rate, n_steps)
    assert worst_case_delta(epsilon, sigma, rate, n_steps) <= 1e-6
    if epsilon >= 1:
        assert worst_case_delta(epsilon, sigma / 1.4, rate, n_steps) > 1e-6


def test_two_changes_of_the_add_remove_budget_make_the_whole():
    epsilon, delta = add_remove_budget(3, 1e-6)
    assert (2 * epsilon, (1 + np.exp(epsilon)) * delta) == pytest.approx((3, 1e-6))
    assert add_remove_budget(1e9, 1e-6)[1] > 0


def step_taken(rows):
    layer = torch.nn.Linear(20_000, 1, bias=False, device="meta")
    layer.weight = torch.nn.Parameter(torch.zeros(1, 20_000))
    descent = PrivateDescent(
        layer,
        torch.optim.SGD(layer.parameters(), lr=1),
        epsilon=2,
        delta=1e-6,
        sample_rate=1.0,
        n_steps=1,
        rng=np.random.default_rng(0),
    )
    descent.step(rows, torch.ones(len(rows), 1))
    return descent, layer.weight.detach().numpy()


def test_a_step_clips_each_row_adds_the_stated_noise_and_is_counted():
    rows = torch.zeros(3, 20_000)
    descent, noise = step_taken(rows)
    assert noise.std() == pytest.approx(descent.noise_multiplier, rel=0.02)
    rows[0, 0], rows[1, 1], rows[2, 1] = 1e6, 0.5, 7
    moved = noise - step_taken(rows)[1]
    assert moved[0, :3] == pytest.approx([1, 1.5, 0], abs=1e-4)
    with pytest.raises(RuntimeError, match="paid for"):
        descent.step(rows, torch.ones(3, 1))


def test_the_root_logger_is_restored():
    root = logging.getLogger()
    before = root.handlers[:], root.level
    with root_logger_kept():
        root.addHandler(logging.NullHandler())
        root.setLevel(1)
    assert (root.handlers, root.level) == before


def test_the_noise_depends_on_more_than_a_seed():
    generator, seeded = torch.Generator(), torch.Generator()
    reseed(generator, np.random.default_rng(0))
    seeded.manual_seed(generator.initial_seed())
    noise = torch.randn(20_000, generator=generator)
    assert not torch.equal(noise, torch.randn(20_000, generator=seeded))
    assert (noise.mean().item(), noise.std().item()) == pytest.approx((0, 1), abs=0.03)
