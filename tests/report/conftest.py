import os
import shutil

import pytest
from selenium import webdriver

from skpriv import (
    Identifier,
    NHSSanitizer,
    PrivBayes,
    audit_release,
    hospital_discharges_schema,
    make_hospital_discharges,
    sweep,
)

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def seed():
    return 8675309


@pytest.fixture(scope="session")
def markup():
    script = "document.title='ran'"
    return f'<img src=x onerror="{script}"></table><script>{script}</script>'


@pytest.fixture(scope="session")
def people(markup):
    """A table with markup in a name and in a value, an identifier, a rare value and an extreme."""
    table = make_hospital_discharges(1207, random_state=0)
    table = table[["age", "sex", "ethnicity", "diagnosis", "total_charges", "mortality_risk"]]
    table = table.rename(columns={"diagnosis": markup}).replace("injury", markup)
    table.loc[:6, markup] = "kuru"
    table.loc[0, "total_charges"] = 1_987_654.32
    return table.assign(name=[f"Zaphod {i}" for i in table.index])


@pytest.fixture(scope="session")
def audit(people, seed):
    members, holdout = people[:907], people[907:]
    quasi = ["age", "sex", "ethnicity"]
    sanitizer = NHSSanitizer(
        11, quasi_identifiers=quasi, cap=None, schema={"name": Identifier()}, random_state=seed
    )
    release = sanitizer.sanitize(members)
    return audit_release(
        release, members, holdout, guarantee=sanitizer.guarantee_, random_state=seed
    )


@pytest.fixture(scope="session")
def search(seed):
    table = make_hospital_discharges(400, random_state=0)[["age", "sex", "diagnosis"]]
    methods = [(PrivBayes(), {"epsilon": [1, 10]})]
    schema = hospital_discharges_schema()
    return sweep(table, schema=schema, methods=methods, max_risk=0.4, cv=2, random_state=seed)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not both on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    # Chromium's sandbox refuses to start as root.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # Given the driver's path, selenium downloads nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened
