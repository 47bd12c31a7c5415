import zipfile

from skpriv import Numeric, PrivBayes, Schema, load, save


def test_what_was_inferred_of_dropped_columns_is_not_saved(discharges, tmp_path):
    schema = Schema({**Schema.infer(discharges), "age": Numeric(0, 110, integer=True)})
    path = tmp_path / "model.skpriv"
    save(PrivBayes(schema=schema).fit(discharges[["age"]]), path)
    assert load(path).guarantee_.holds
    with zipfile.ZipFile(path) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert b"age" in stored
    assert str(discharges["total_charges"].max()).encode() not in stored
