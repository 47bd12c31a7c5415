import pytest


@pytest.fixture(autouse=True)
def _needs_the_torch_extra() -> None:
    pytest.importorskip("opacus", reason="the examples need skpriv's torch extra")
