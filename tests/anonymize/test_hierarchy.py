import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from skpriv import Categorical, Datafly, Hierarchy, Incognito, Mondrian, statistical_similarity
from skpriv.anonymize.ladder import explain_labels
from skpriv.table.cells import meanings_of

REGIONS = {
    "Peru": ["Andes", "Americas"],
    "Cuba": ["Antilles, Greater", "Americas"],
    "Côte": ["West", "Africa"],
    "NA": ["South", "Africa"],
}
ARX = "".join(";".join([value, *labels, "*"]) + "\n" for value, labels in REGIONS.items())


def all_levels(hierarchy, values):
    levels = range(1, hierarchy.height + 1)
    return [hierarchy.generalise(values, level).fillna("").tolist() for level in levels]


@pytest.mark.parametrize(
    "text",
    [
        ARX,
        "\ufeff" + ARX.replace("\n", "\r\n"),
        ARX.replace(";", "\t"),
        ARX.replace("Antilles, Greater", '"Antilles, Greater"').replace(";", ","),
        ARX.replace(";", " ; ").replace("\n", ";;\n") + ";;;\n\n",
        ARX.replace(";*", ""),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "regions.csv").write_bytes(text.encode())
    assert all_levels(Hierarchy.from_csv(path), ["Cuba", "Côte", "NA", None, "Mars"]) == [
        ["Antilles, Greater", "West", "South", "", "*"],
        ["Americas", "Africa", "Africa", "", "*"],
        ["*"] * 5,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no value"),
        (b"Regions\na;b;*\n", "line 1 has 0"),
        (b"a;b;*\nc;;*\n", "line 2 has 1"),
        (b'a;"b;*\nc;d;*\n', "Cannot read"),
        (ARX.encode("cp1252"), "encoding="),
    ],
)
def test_a_broken_file_is_refused_with_its_column(tmp_path, content, message):
    (path := tmp_path / "regions.csv").write_bytes(content)
    with pytest.raises(ValueError, match=f"Column 'land'.*{message}"):
        Datafly(1, hierarchies={"land": path}).fit(pd.DataFrame({"land": ["a"]}))


def test_values_match_whatever_their_dtype_and_missing_can_be_listed():
    hierarchy = Hierarchy.from_mapping({"1": "low", 2: "low", 3.0: "high", None: "high"})
    assert all_levels(hierarchy, [1.0, 2.0, 3.0, np.nan])[0] == ["low", "low", "high", "high"]


@pytest.mark.parametrize("anonymizer", [Datafly, Incognito, Mondrian])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a;x;*\n", r"column 'land' lacks 2 of its values: \['b', 'c'\]"),
        ("a;x\nb;x\nc;y\nc;x\n", r"column 'land'.*'c' is under \['x', 'y'\]"),
        ("a;x;p\nb;x;q\nc;y;q\n", r"column 'land'.*'x' is under \['p', 'q'\]"),
    ],
)
def test_a_gap_or_two_parents_are_refused(tmp_path, anonymizer, rows, message):
    (path := tmp_path / "land.csv").write_text(rows)
    with pytest.raises(ValueError, match=message):
        anonymizer(1, hierarchies={"land": str(path)}).fit(pd.DataFrame({"land": list("abc")}))


def test_bands_cuts_and_prefixes():
    assert all_levels(Hierarchy.bands([0.1, 0.5]), [0.3, -0.01, np.nan]) == [
        ["[0.3, 0.4)", "[-0.1, 0)", ""],
        ["[0, 0.5)", "[-0.5, 0)", ""],
        ["*"] * 3,
    ]
    ages = all_levels(Hierarchy.bands(10, origin=5, lower=18, upper=90), [17, 18, 25, 89, 90])
    assert ages[0] == ["<18", "[18, 25)", "[25, 35)", "[85, 90)", ">=90"]
    assert all_levels(Hierarchy.cuts([65, 18], [18]), [5, 18, 65])[:2] == [
        ["<18", "[18, 65)", ">=65"],
        ["<18", ">=18", ">=18"],
    ]
    assert all_levels(Hierarchy.prefixes(3), pd.Series(["02139", "E11", 94110.0]))[0] == [
        "021**",
        "E11",
        "941**",
    ]


@pytest.mark.parametrize(
    ("unit", "frequency"),
    [("hour", "h"), ("day", "D"), ("week", "W"), ("month", "M"), ("quarter", "Q"), ("year", "Y")],
)
def test_periods_are_those_of_pandas(unit, frequency):
    dates = pd.Series(pd.date_range("1965-01-01", "1975-01-01", periods=60))
    labels = Hierarchy.dates(unit).generalise(dates, 1).str.strip("[)").str.split(", ", expand=True)
    periods = dates.dt.to_period(frequency)
    assert (pd.to_datetime(labels[0]) == periods.dt.start_time).all()
    assert (pd.to_datetime(labels[1]) == (periods + 1).dt.start_time).all()


@pytest.mark.parametrize(
    "build",
    [
        lambda: Hierarchy.bands([10, 25]),
        lambda: Hierarchy.bands(0),
        lambda: Hierarchy.cuts([1, 2], [3]),
        lambda: Hierarchy.dates(["week", "month"]),
        lambda: Hierarchy.dates(["year", "month"]),
        lambda: Hierarchy.prefixes([1, 3]),
        lambda: Hierarchy.from_mapping({"a": ["x", "y"], "b": "x"}),
    ],
)
def test_levels_that_do_not_nest_are_refused(build):
    with pytest.raises(ValueError, match=r"must|needs"):
        build()


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.lognormal(8, 2, 500),
        lambda rng: rng.normal(0, 1e-9, 500),
        lambda rng: rng.poisson(3, 500),
        lambda rng: rng.zipf(1.6, 500).astype(str),
        lambda rng: pd.to_timedelta(rng.integers(0, 10**6, 500), "s"),
        lambda rng: pd.to_datetime(rng.integers(0, 10**9, 500), unit="s"),
    ],
)
def test_automatic_levels_nest_and_end_in_one_label(make):
    values = pd.Series(make(np.random.default_rng(0)))
    levels = pd.DataFrame(all_levels(Hierarchy.automatic(values), values)).T
    assert levels.shape[1] >= 3
    for level in levels.columns[:-1]:
        assert levels.groupby(level)[level + 1].nunique().max() == 1
    assert levels.nunique().is_unique
    assert levels.nunique().iloc[-1] == 1


def test_automatic_labels_name_no_extreme_and_only_declared_categories():
    amounts = np.r_[np.arange(1000), 987_654]
    assert all_levels(Hierarchy.automatic(amounts), [987_654])[-2] == [">=500"]
    grades = pd.Series(list("abcd") * 30)
    declared = Hierarchy.automatic(grades, spec=Categorical(list("dcba"), ordered=True))
    assert all_levels(declared, ["a"])[0] == ["{b, a}"]
    assert all_levels(Hierarchy.automatic(grades), ["a", "d"])[0] == ["a", "*"]


@pytest.mark.parametrize("anonymizer", [Datafly, Mondrian])
def test_named_labels_stay_readable_to_metrics(anonymizer):
    table = pd.DataFrame({"land": list(REGIONS) * 3})
    hierarchies = {"land": Hierarchy.from_mapping(REGIONS)}
    copy = clone(anonymizer(6, hierarchies=hierarchies))
    assert copy.hierarchies == hierarchies
    release, _ = copy.sanitize(table, np.zeros(12))
    assert meanings_of(release, "land")["Africa"].holds == ("Côte", "NA")
    assert statistical_similarity(table, release) == 1
    saved = pd.DataFrame(release.to_dict())
    assert statistical_similarity(table, saved) == 0
    assert statistical_similarity(table, explain_labels(saved, hierarchies)) == 1
