"""Tables to try things on."""

from skpriv.datasets.simulated import hospital_discharges_schema, make_hospital_discharges
from skpriv.datasets.study import Dataset, load_adult, load_credit_card, load_texas

__all__ = [
    "Dataset",
    "hospital_discharges_schema",
    "load_adult",
    "load_credit_card",
    "load_texas",
    "make_hospital_discharges",
]
