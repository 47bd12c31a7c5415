"""Run synthcity's PrivBayes. Arguments: the folder of members.csv, K, the columns of codes."""

import json
import logging
import sys
import time
from pathlib import Path

import pandas as pd
from synthcity.plugins import Plugins

# pgmpy warns of every rounding error in its tables.
logging.getLogger("pgmpy").setLevel(logging.ERROR)

folder, degree, codes = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
members = pd.read_csv(folder / "members.csv", dtype=dict.fromkeys(codes, str))
plugin = Plugins(categories=["privacy"]).get(
    "privbayes", epsilon=1.0, K=degree, workspace=folder / "workspace"
)
start = time.perf_counter()
release = plugin.fit(members).generate(len(members)).dataframe()
seconds = time.perf_counter() - start
release.to_csv(folder / "release.csv", index=False)
print(json.dumps({"seconds": seconds}))
