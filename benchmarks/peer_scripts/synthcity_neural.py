"""Fit synthcity's neural plugins on one table, and write their releases beside it.

Arguments: a folder with ``members.csv``, and JSON with the text columns and the runs.
"""

import json
import os
import sys
import time
from pathlib import Path

import pandas as pd

folder, job = Path(sys.argv[1]), json.loads(sys.argv[2])
# synthcity writes a workspace and logs wherever it runs.
os.chdir(folder)

from synthcity.plugins import Plugins  # noqa: E402

members = pd.read_csv("members.csv", dtype=dict.fromkeys(job["text"], str))
plugins, seconds = Plugins(), {}
for name, parameters in job["runs"].items():
    plugin = plugins.get(name, **parameters)
    start = time.perf_counter()
    release = plugin.fit(members).generate(len(members)).dataframe()
    seconds[name] = time.perf_counter() - start
    release.to_csv(f"{name}.csv", index=False)
print("\n" + json.dumps(seconds))
