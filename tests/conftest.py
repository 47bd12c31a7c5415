import matplotlib
import pytest
from matplotlib import pyplot

from benchmarks.common import DATA
from benchmarks.common import texas as load_texas
from skpriv import make_hospital_discharges

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def data_dir():
    if not (DATA / "texas.csv").exists():
        pytest.skip("the public tables are absent; set SKPRIV_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def texas(data_dir):
    """Texas, capped as in the study."""
    return load_texas()


@pytest.fixture(scope="session")
def texas_uncapped(data_dir):
    return load_texas(cap=False)


@pytest.fixture
def discharges():
    return make_hospital_discharges(1000, random_state=0)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
