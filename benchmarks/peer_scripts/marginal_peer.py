"""Fit and sample dpmm's MST or AIM at its defaults: METHOD IN_CSV DOMAIN_JSON OUT_CSV."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from dpmm.pipelines import AIMPipeline, MSTPipeline

method, source, domain_file, destination = sys.argv[1:]
domain = json.loads(Path(domain_file).read_text())
codes = {name: str for name, spec in domain.items() if "categories" in spec}
table = pd.read_csv(source, dtype=codes, keep_default_na=False)
pipeline = {"MST": MSTPipeline, "AIM": AIMPipeline}[method](epsilon=1, delta=1e-5, n_jobs=1)

start = time.perf_counter()
pipeline.fit(table, domain, random_state=0)
release = pipeline.generate(len(table), random_state=0)
seconds = time.perf_counter() - start

release.to_csv(destination, index=False)
print(json.dumps({"seconds": seconds}))
