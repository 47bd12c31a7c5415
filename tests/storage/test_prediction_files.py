import pandas as pd
import pytest

from skpriv.storage.tables.predictions import split_predictions


@pytest.mark.parametrize(
    ("columns", "outputs", "labels", "classes"),
    [
        ({"P_B": [0.3], "id": [7], "p_a": [0.7], "Label": ["b"]}, [0.3, 0.7], ["b"], ["b", "a"]),
        ({"label": [1], "0": [0.3], "1": [0.7]}, [0.3, 0.7], [1], ["0", "1"]),
        ({"label": ["a", "b"], "p_a": [0.75, 0.5]}, [0.25, 0.75], [1, 0], ["0", "1"]),
        ({"label": [2.5], "id": [7], "prediction": [2.0]}, [2.0], [2.5], None),
    ],
)
def test_outputs_are_matched_with_their_classes(columns, outputs, labels, classes):
    found = split_predictions(pd.DataFrame(columns), "label")
    assert (found[0].iloc[0].tolist(), found[1].tolist(), found[2]) == (outputs, labels, classes)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": [1], "p_1": [0.5]}, "--target"),
        ({"label": [1]}, "no predictions"),
        ({"label": ["a"], "guess": ["a"]}, "'guess' does not hold numbers"),
        ({"label": [0, 1], "p_1": [0.5, None]}, "data row 2"),
        ({"label": ["a", "c"], "p_a": [1, 1], "p_b": [0, 0]}, "Name it p_c"),
    ],
)
def test_unclear_predictions_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        split_predictions(pd.DataFrame(columns), "label")
