"""The only classes that a saved file can name.

A name here is part of the file format and stays for ever. When a class moves or is renamed, change
its location and keep its name.
"""

from __future__ import annotations

import importlib

SANITIZERS = {
    "AIM": "synthesize.aim:AIM",
    "BayNet": "synthesize.bay_net:BayNet",
    "CART": "synthesize.cart:CART",
    "CTGAN": "synthesize.neural.ctgan:CTGAN",
    "DPGAN": "synthesize.neural.dp_gan:DPGAN",
    "Datafly": "anonymize.datafly:Datafly",
    "Incognito": "anonymize.incognito:Incognito",
    "IndHist": "synthesize.ind_hist:IndHist",
    "LocalSuppressor": "anonymize.local_suppressor:LocalSuppressor",
    "MST": "synthesize.mst:MST",
    "Mondrian": "anonymize.mondrian:Mondrian",
    "NHSSanitizer": "anonymize.nhs:NHSSanitizer",
    "PATEGAN": "synthesize.neural.pate_gan:PATEGAN",
    "PrivBayes": "synthesize.priv_bayes:PrivBayes",
    "TVAE": "synthesize.neural.tvae:TVAE",
    "TabDDPM": "synthesize.neural.tab_ddpm:TabDDPM",
    "Unsanitized": "anonymize.unsanitized:Unsanitized",
}

# Dataclasses and named tuples, stored field by field.
RECORDS = {
    "Bins": "table.binning:Bins",
    "CARTTree": "synthesize.sequential.tree:Tree",
    "Categorical": "table.schema:Categorical",
    "CellRules": "anonymize.blanking:CellRules",
    "Codes": "table.encoded:Codes",
    "ColumnCodec": "table.codec:ColumnCodec",
    "Conditional": "synthesize.network:Conditional",
    "Container": "table.frames:Container",
    "Datetime": "table.schema:Datetime",
    "Discretizer": "table.binning:Discretizer",
    "Duration": "table.schema:Duration",
    "Guarantee": "base.guarantee:Guarantee",
    "Hierarchy": "anonymize.hierarchy:Hierarchy",
    "Identifier": "table.schema:Identifier",
    "IdentifierColumn": "table.codec:IdentifierColumn",
    "Labels": "table.cells:Labels",
    "LevelCuts": "anonymize.levels:Cuts",
    "LevelEverything": "anonymize.levels:Everything",
    "LevelListed": "anonymize.levels:Listed",
    "LevelPeriods": "anonymize.levels:Periods",
    "LevelPrefixes": "anonymize.levels:Prefixes",
    "LevelWidths": "anonymize.levels:Widths",
    "MergedValues": "synthesize.graphical.compression:MergedValues",
    "MondrianTree": "anonymize.partition:Tree",
    "NeuralChoice": "synthesize.neural.encoder:Choice",
    "NeuralDiffusion": "synthesize.neural.diffusion:Diffusion",
    "NeuralGenerator": "synthesize.neural.generator:Generator",
    "NeuralRowEncoder": "synthesize.neural.encoder:RowEncoder",
    "NeuralScale": "synthesize.neural.encoder:Scale",
    "Numeric": "table.schema:Numeric",
    "Range": "table.encoded:Range",
    "Spend": "dp.budget:Spend",
    "TableCodec": "table.codec:TableCodec",
    "ValueRules": "anonymize.blanking:ValueRules",
}


class UnknownNameError(ValueError):
    """A file names a class or a kind of value that this release does not have."""


def name_of(cls: type, allowed: dict[str, str]) -> str | None:
    """Return the name that `cls` is saved under, if it is `allowed`. A subclass is not."""
    location = f"{cls.__module__}:{cls.__qualname__}"
    return next((name for name, at in allowed.items() if f"skpriv.{at}" == location), None)


def class_named(name: str, allowed: dict[str, str]) -> type:
    if name not in allowed:
        raise UnknownNameError(f"the class {name!r}")
    module, _, attribute = allowed[name].partition(":")
    return getattr(importlib.import_module(f"skpriv.{module}"), attribute)
