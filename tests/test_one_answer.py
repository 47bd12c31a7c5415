"""The scorer, `audit_release` and the command give one answer to one question."""

import json
import warnings

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import clone

import skpriv
from skpriv import Datetime, Numeric, Schema, WorstCase, audit_release, read_table
from skpriv.cli.main import main

KNOWN = ["age", "sex"]
TABLE = skpriv.make_hospital_discharges(1500, random_state=0)[[*KNOWN, "outcome", "total_charges"]]
MEMBERS, HOLDOUT, FRESH = (TABLE[i::3].reset_index(drop=True) for i in range(3))
REAL_CHARGES = FRESH.assign(total_charges=MEMBERS["total_charges"])

CASES = {
    "harmless": (FRESH, HOLDOUT),
    "respelt": (REAL_CHARGES.rename(columns=lambda name: name.replace("_", " ").title()), HOLDOUT),
    "other types": (REAL_CHARGES.astype(str), HOLDOUT.astype({"age": float, "sex": "category"})),
    "row numbers": (FRESH.assign(id=FRESH.index + 1), HOLDOUT.assign(id=HOLDOUT.index + 501)),
    "overlap": (FRESH, pd.concat([HOLDOUT[40:], MEMBERS[:40]])),
}


def command(*arguments):
    return json.loads(CliRunner().invoke(main, [*map(str, arguments), "--json"]).stdout)


@pytest.mark.parametrize("case", CASES)
def test_the_three_agree(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    release, holdout = CASES[case]
    members = MEMBERS.assign(id=MEMBERS.index + 1) if "id" in holdout else MEMBERS
    for name, table in {"r": release, "m": members, "h": holdout}.items():
        table.to_csv(f"{name}.csv", index=False)
    typed = "audit r.csv --members m.csv --holdout h.csv --quasi-identifiers AGE,Sex"
    from_command = command(*typed.split())
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        scored = WorstCase(quasi_identifiers=["AGE", "Sex"]).evaluate(release, members, holdout)
        audit = audit_release(release, members, holdout, quasi_identifiers=KNOWN, random_state=0)

    risks = {result.attack: result.risk for result in scored.results}
    assert risks == pytest.approx({name: result.risk for name, result in audit.attacks.items()})
    assert risks == pytest.approx(
        {c["name"]: c["risk"] for c in from_command["checks"] if c["interval"]}
    )
    assert from_command["verdict"] == audit.verdict
    assert (audit.verdict == "leak") == (scored.risk > 0.9) == (case in ("respelt", "other types"))
    overlap = next(check for check in audit.checks if check.name == "Holdout overlap")
    is_warned = any("members too" in str(warning.message) for warning in said)
    assert (overlap.verdict != "pass") == is_warned == (case == "overlap")


def test_a_scorer_uses_the_roles_that_an_audit_takes_from_the_guarantee():
    sanitizer = skpriv.Mondrian(quasi_identifiers=KNOWN, sensitive="outcome", random_state=0)
    release = sanitizer.fit_transform(MEMBERS)
    audit = audit_release(release, MEMBERS, HOLDOUT, guarantee=sanitizer.guarantee_, random_state=0)
    scored = WorstCase().evaluate_estimator(sanitizer, HOLDOUT)
    assert {r.attack: r.risk for r in scored.results} == {
        n: r.risk for n, r in audit.attacks.items()
    }
    assert sanitizer._unchanged_columns() == audit.unchanged_columns


@pytest.mark.parametrize(
    "text", ["2024-01-31", "2024/1/31", "31 Jan 2024", "2024-01-31T00:00+02:00"]
)
def test_a_date_is_read_alike_from_a_file_and_a_frame(text, tmp_path):
    frame = pd.DataFrame({"Seen On": [text] * 20, "n": range(20)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    schema = Schema({"seen_on": Datetime(resolution="D"), "n": Numeric(0, 20)})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", skpriv.SchemaWarning)
        tables = frame, read_table(tmp_path / "t.csv", schema=schema)
    for table in tables:
        release = clone(skpriv.IndHist(schema=schema)).sanitize(table)
        assert set(pd.to_datetime(release.iloc[:, 0])) == {pd.Timestamp("2024-01-31")}


def test_a_schema_file_is_read_alike(tmp_path):
    path = tmp_path / "schema.json"
    path.write_text(Schema({"age": Numeric(0, 9)}).to_json().replace('"upper"', '"lower"'))
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match="given twice") as error:
        Schema.from_json(path)
    assert command("audit", tmp_path / "t.csv", "--schema", path)["error"] == str(error.value)
