import subprocess
import sys

PROBE = """
import sys, skpriv
for name in skpriv.__all__:
    getattr(skpriv, name)
heavy = {"torch", "matplotlib", "numba", "opacus", "dask", "polars", "synthcity", "tensorflow"}
print(sorted(heavy & set(sys.modules)))
"""


def test_every_public_name_imports_without_a_heavy_package():
    done = subprocess.run([sys.executable, "-c", PROBE], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"
