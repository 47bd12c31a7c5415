"""A release is audited against its own rows alone, and a second run loses nothing."""

import datetime
import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skpriv
from skpriv.storage.documents.record import Record
from tests.cli.test_commands import DP, data, run, table  # noqa: F401

LEAKY = "sanitize t.csv --method mondrian --k 2 --quasi-identifiers sex"
SPLIT = "--members p/members.csv --holdout p/holdout.csv"
INTO_P = "--holdout 0.5 --private-dir p"
posix = pytest.mark.skipif(os.name != "posix", reason="needs file permissions")


def files(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_second_run_keeps_the_split_and_the_first_release_still_leaks():
    run(f"{LEAKY} {INTO_P} -o first.csv")
    before = files("p")
    assert data(f"{LEAKY} --k 3 {INTO_P} -o second.csv")["reused_split"]
    assert files("p").items() >= before.items()
    members = set(pd.read_csv("p/members.csv")["total_charges"])
    for name in ("first.csv", "second.csv"):
        assert set(pd.read_csv(name)["total_charges"]) == members
        assert data(f"audit {name} {SPLIT}", 3)["risk"] > 0.9


@pytest.mark.parametrize("source", ["csv", "parquet"])
@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_a_split_is_known_again_in_any_format(source, kind):
    rng = np.random.default_rng(0)
    rows = skpriv.make_hospital_discharges(200, random_state=0).assign(
        weight=rng.lognormal(0, 5, 200),
        single=rng.random(200).astype("float32"),
        flag=rng.random(200) < 0.5,
        code=rng.choice(["007", "=1", "NA", None], 200),
        seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**8, size=200), "s"),
    )
    skpriv.write_table(pd.concat([rows, rows[:40]]), f"all.{source}")
    command = f"sanitize all.{source} --method indhist {INTO_P}"
    run(f"{command} -o a.{kind}")
    assert data(f"{command} -o b.{kind}")["reused_split"]
    assert data(f"{command} -o c.tsv")["n_rows"]["holdout"] == 120
    charges = [sorted(skpriv.read_table(f"p/holdout.{k}")["total_charges"]) for k in (kind, "tsv")]
    assert charges[0] == charges[1]


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda: pd.read_csv("t.csv")[1:].to_csv("t.csv", index=False), ""),
        (lambda: Path("p/holdout.csv").unlink(), ""),
        (lambda: None, "--holdout 0.2"),
        (lambda: None, "--method mst --set neighbours=add_remove"),
    ],
)
def test_a_split_is_replaced_only_when_asked(change, options):
    run(f"{LEAKY} {INTO_P} -o first.csv")
    change()
    before, command = files(), f"{DP} {INTO_P} {options} -o second.csv"
    assert "--new-split" in data(command, 2)["error"]
    assert files() == before
    run(f"{command} --new-split")
    assert "not the release's own" in data(f"audit first.csv {SPLIT}", 2)["error"]
    Path("first.csv.skpriv.json").unlink()
    assert "not the release's own" in data(f"audit first.csv {SPLIT}", 2)["error"]


def test_a_seeded_split_is_not_reused_for_an_epsilon_that_hides_the_count():
    command = f"{DP} --method mst --set neighbours=add_remove {INTO_P} -o r.csv"
    run(f"{command} --seed 0 --force")
    assert data(f"{command} --seed 0 --force")["reused_split"]
    assert "a seed" in data(command, 2)["error"]
    run(f"{command} --new-split")
    again = data(command)
    assert again["reused_split"]
    assert again["guarantee"]["holds"]


def test_a_split_with_an_empty_record_is_known_again():
    Path("t.csv").write_text(Path("t.csv").read_text() + ",,,,\n")
    run(f"{DP} {INTO_P} -o a.csv")
    assert data(f"{DP} {INTO_P} -o b.csv")["reused_split"]


def test_the_record_does_not_tell_whether_a_column_has_any_value():
    schema = {"sex": skpriv.Categorical(["F"]), "died": skpriv.Datetime("2020", "2021")}
    skpriv.Schema(schema).to_json("schema.json")
    for last in (None, datetime.date(2020, 6, 1)):
        died = pa.array([None] * 99 + [last], pa.date32())
        pq.write_table(pa.table({"sex": ["F"] * 100, "died": died}), "t.parquet")
        run("sanitize t.parquet --method privbayes --schema schema.json -o r.csv")
        assert Record.beside("r.csv").text == ["sex"]


def test_moved_and_renamed_files_work_and_swapped_ones_do_not():
    run(f"{LEAKY} {INTO_P} -o r.csv")
    folder = Path(shutil.move("p", "far/away/q"))
    (folder / "members.csv").rename(folder / "a.csv")
    (folder / "holdout.csv").rename(folder / "b.csv")
    run(f"audit r.csv --members {folder}/a.csv --holdout {folder}/b.csv --decimal ,", 3)
    for members, holdout in ("ba", "aa"):
        command = f"audit r.csv --members {folder}/{members}.csv --holdout {folder}/{holdout}.csv"
        assert "swapped" in data(command, 2)["error"]
    assert (
        "not the release's own"
        in data(f"audit r.csv --members t.csv --private-dir {folder}", 2)["error"]
    )
    assert "--private-dir" in data("audit r.csv --members t.csv", 2)["error"]


def test_without_a_holdout_the_members_are_the_whole_table(table):  # noqa: F811
    table[:400].to_csv("t.csv", index=False, encoding="utf-16")
    table[400:].to_csv("others.csv", index=False, encoding="utf-16")
    run(f"{LEAKY} --encoding utf-16 {INTO_P} -o earlier.csv")
    command = run(f"{LEAKY} --encoding utf-16 -o r.csv").stdout.rpartition("  skpriv ")[2]
    assert command.startswith("audit r.csv --members t.csv --encoding utf-16")
    run(f"{command} --holdout others.csv", 3)
    assert "whole table" in data(f"audit r.csv {SPLIT}", 2)["error"]
    run("audit r.csv --members others.csv --holdout t.csv --encoding utf-16", 2)


@posix
def test_the_record_is_the_same_for_other_rows_and_the_receipt_is_private(table):  # noqa: F811
    records = []
    for rows in (table[:300], table[300:]):
        rows.to_csv("t.csv", index=False)
        made = data(f"{DP} {INTO_P} --new-split -o r.csv")
        records.append(json.loads(Path("r.csv.skpriv.json").read_text()) | {"release_sha256": 0})
    assert records[0] == records[1]
    assert stat.S_IMODE(Path(made["files"]["receipt"]).stat().st_mode) == 0o600


@pytest.mark.parametrize("failure", [OSError("The disk is full."), KeyboardInterrupt()])
def test_a_run_that_fails_at_any_step_loses_nothing(monkeypatch, failure):
    command = f"{DP} {INTO_P} --new-split --save m.skpriv -o r.csv"
    run(command)
    before, replace = files(), Path.replace
    n_steps = 15  # four tables or models are written, five files moved aside, and six put in place
    for step in range(n_steps):
        calls = iter(range(1000))

        def failing(self, target, step=step, calls=calls):
            if next(calls) == step:
                raise failure
            return replace(self, target)

        monkeypatch.setattr(Path, "replace", failing)
        run(command, 2 if isinstance(failure, OSError) else 130)
        assert files() == before


def test_epsilons_add_up_over_the_same_people_alone(table):  # noqa: F811
    def warned(rows, options):
        rows.to_csv("t.csv", index=False)
        return "".join(w for w in data(f"{DP} {options}")["warnings"] if "same people" in w)

    assert not warned(table[:300], "--epsilon 1 -o a.csv")
    assert not warned(table[300:], "--epsilon 7 -o b.csv")
    assert "total is epsilon 3." in warned(table[:300], "--epsilon 2 --holdout 0.2 -o c.csv")
    assert "total is epsilon 3.5." in warned(table[5:310], "--epsilon 0.5 -o a.csv")
    void = warned(table[:300], "--seed 1 --force -o d.csv")
    assert "can be combined" in void
    assert "total" not in void


def test_a_record_gives_the_recipe_that_makes_its_release_again():
    Path("h.csv").write_text("north;a;*\neast;a;*\nsouth;b;*\nwest;b;*\nislands;b;*")
    method = "--method datafly --k 60 --quasi-identifiers region --hierarchy Region=h.csv"
    run(f"sanitize t.csv {method} -o out/r.csv")
    record = Record.beside("out/r.csv")
    again = record.recipe().sanitizer().sanitize(skpriv.read_table("t.csv"))
    assert sorted(again["region"]) == sorted(pd.read_csv("out/r.csv")["region"])
    Path("h.csv").write_text("north;*")
    with pytest.raises(ValueError, match="has changed"):
        record.recipe()


def test_a_recipe_from_a_record_reads_guessed_domains_again(table):  # noqa: F811
    table.loc[::7, ["sex", "total_charges"]] = None
    table.to_csv("t.csv", index=False)
    run("schema t.csv -o guessed.json")
    run("sanitize t.csv --method cart --schema guessed.json -o r.csv")
    again = Record.beside("r.csv").recipe().sanitizer().sanitize(skpriv.read_table("t.csv"))
    assert again[["sex", "total_charges"]].isna().any().all()
    assert (again["age"] % 1 == 0).all()


def test_a_record_of_the_first_release_gives_its_recipe():
    record = Record.beside(Path(__file__).parents[1] / "released/0.1.0/release.csv")
    assert record.recipe().sanitizer().epsilon == 10


@posix
@pytest.mark.parametrize("is_guessed", [True, False])
def test_no_output_that_others_can_read_holds_a_guessed_domain(table, is_guessed):  # noqa: F811
    if is_guessed:
        table.loc[0, ["region", "total_charges"]] = "Rockall", 987654.32
        table.to_csv("t.csv", index=False)
        run("schema t.csv -o schema.json --force")
    Path("out").mkdir()
    Path("out/recipe.json").touch()
    Path("out/recipe.json").chmod(0o644)
    result = run("tradeoff t.csv --schema schema.json --methods privbayes --cv 2 --max-risk 1")
    assert ("PRIVATE" in result.stdout) == is_guessed
    assert "search is not counted" in result.stdout
    run("sanitize t.csv --recipe out/recipe.json -o r.csv --save out/m.skpriv")
    Path("r.csv.skpriv.json").rename("out/record.json")
    for path, content in files("out").items():
        if b"Rockall" in content or b"987654" in content:
            assert stat.S_IMODE(path.stat().st_mode) == 0o600, path
    assert (b"Rockall" in files("out")[Path("out/recipe.json")]) == is_guessed


def test_the_recommended_epsilon_says_in_json_that_the_search_is_not_counted():
    found = data("tradeoff t.csv --schema schema.json --methods privbayes --cv 2 --max-risk 1")
    assert "search is not counted" in " ".join(found["recommendation"]["guarantee"]["caveats"])
