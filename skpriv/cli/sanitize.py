"""``skpriv sanitize``: make the release."""

from __future__ import annotations

import json
import shlex
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

import skpriv
from skpriv._registry import aliases, method_named
from skpriv.cli import options
from skpriv.cli.console import Command, Outcome, guarantee_data
from skpriv.cli.files import Reading, check_outputs
from skpriv.storage.documents.recipe import Recipe
from skpriv.storage.documents.record import Record, record_path
from skpriv.storage.tables.files import check_writable, text_columns, write_table
from skpriv.storage.tables.parquet import own_attrs


def _setting(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return {"True": True, "False": False, "None": None}.get(text, text)


@click.command(cls=Command, short_help="Make a release, from a recipe or a method.")
@click.argument("table", type=options.INPUT)
@click.option("--out", "-o", type=options.OUTPUT, required=True, help="A .csv, .parquet or .xlsx.")
@click.option("--recipe", "recipe_file", type=options.INPUT, help="As skpriv tradeoff writes it.")
@click.option("--method", metavar="NAME", help=f"In place of a recipe: {', '.join(aliases())}.")
@click.option("--epsilon", type=float, help="The privacy budget; smaller is safer.")
@click.option("--delta", type=float, help="For the methods that need one.")
@click.option("--k", type=int, help="The fewest rows that share their quasi-identifiers.")
@click.option("--l", type=int, help="The fewest sensitive values among such rows.")
@click.option(
    "--t", type=float, help="The farthest that their sensitive values lie from the whole."
)
@options.pairs(
    "--set",
    "settings",
    convert=_setting,
    metavar="NAME=VALUE",
    help="Any other setting of the method, such as n_bins=10. May be repeated.",
)
@click.option("--target", metavar="COLUMN", help="What models will be trained to predict.")
@options.quasi_identifiers
@options.sensitive
@options.schema
@options.hierarchies
@click.option(
    "--holdout",
    type=options.Share(0, 1, min_open=True, max_open=True),
    help="First set this share of the rows aside, which skpriv audit needs.",
)
@click.option(
    "--private-dir",
    type=options.FOLDER,
    help="For the members and the holdout.  [default: NAME-private, beside the release]",
)
@click.option(
    "--save", type=options.OUTPUT, help="Also save the fitted sanitizer, for skpriv.load."
)
@click.option("--seed", type=click.IntRange(0), help="For experiments: it voids an epsilon.")
@click.option("--force", is_flag=True, help="Allow --seed with a differentially private method.")
@options.reading
def sanitize(
    table: Path,
    out: Path,
    recipe_file: Path | None,
    schema_file: Path | None,
    holdout: float | None,
    private_dir: Path | None,
    save: Path | None,
    seed: int | None,
    force: bool,
    reading: Reading,
    **choices: Any,
) -> Outcome:
    """Make a release of TABLE, and print its guarantee. Options override the recipe.

    Beside the release goes a record, NAME.skpriv.json, from which skpriv audit takes the guarantee
    and the roles of the columns.

    \b
    Examples:
      skpriv sanitize visits.csv --recipe out/recipe.json --holdout 0.2 --out release.csv
      skpriv sanitize visits.csv --method privbayes --epsilon 1 --schema schema.json -o dp.xlsx
      skpriv sanitize visits.csv --method mondrian --k 11 --quasi-identifiers age,zip -o k11.csv
    """
    recipe = _recipe(recipe_file, schema_file, **choices)
    is_private = isinstance(recipe.sanitizer(), skpriv.PrivateSynthesizer)
    hides_count = recipe.parameters.get("neighbours") == "add_remove"
    if seed is not None and not force and is_private:
        raise ValueError(
            f"Whoever has the seed can subtract {recipe.method}'s noise, so the release would not "
            "be private. Leave out --seed or, for an experiment, add --force."
        )
    private = _private_files(out, holdout, private_dir)
    check_writable(out)
    inputs = [table, recipe_file, schema_file, *recipe.hierarchies.values()]
    check_outputs([out, record_path(out), save, *private.values()], inputs)

    rows = reading.table(table, schema=recipe.schema, row_by_row=is_private)
    recipe, parts = recipe.matched_to(rows.columns), {"members": rows}
    if holdout is not None:
        parts["members"], parts["holdout"] = skpriv.split_holdout(
            rows, holdout, independently=hides_count, random_state=seed
        )
    del rows
    check_writable(out, max(map(len, parts.values())))
    sanitizer = recipe.sanitizer(random_state=seed, verbose=1)
    release = _release(sanitizer, parts["members"], recipe.target)

    if save is not None:
        skpriv.save(sanitizer, save, force=force)
    # Should a write fail, an earlier record must not vouch for a mix of old and new files.
    record_path(out).unlink(missing_ok=True)
    for role, path in private.items():
        write_table(parts[role], path, private=True)
    write_table(release, out)
    record = Record(
        method=recipe.method,
        parameters=Recipe.of(sanitizer).parameters,
        guarantee=sanitizer.guarantee_,
        holdout_share=holdout,
        **recipe.given(),
        text=text_columns(parts["members"]),
        attrs=own_attrs(release),
        schema=recipe.schema,
    )
    files = {"release": out, "record": record.write(out), **private}
    files |= {"sanitizer": save} if save else {}
    n_rows = {"release": len(release)}
    n_rows |= {} if hides_count else {role: len(part) for role, part in parts.items()}
    data = {
        "method": recipe.method,
        "parameters": record.parameters,
        "guarantee": guarantee_data(record.guarantee),
        "n_rows": n_rows,
        "unchanged_columns": [str(name) for name in sanitizer._unchanged_columns()],
        "files": files,
    }
    return Outcome(_in_words(data, sanitizer.guarantee_), data)


def _recipe(
    recipe_file: Path | None,
    schema_file: Path | None,
    *,
    method: str | None,
    settings: dict[str, Any],
    **given: Any,
) -> Recipe:
    if recipe_file is not None:
        recipe = Recipe.read(recipe_file)
        if method is not None and method_named(method).name != recipe.method:
            raise ValueError(f"The recipe is for {recipe.method}. Leave out --method or --recipe.")
    elif method is not None:
        recipe = Recipe(method=method)
    else:
        raise ValueError("Give --recipe, which skpriv tradeoff writes, or --method.")
    named = {name: given.pop(name) for name in ("epsilon", "delta", "k", "l", "t")}
    settings = {**settings, **{name: value for name, value in named.items() if value is not None}}
    return replace(
        recipe,
        parameters={**recipe.parameters, **settings},
        schema=skpriv.Schema.from_json(schema_file) if schema_file else recipe.schema,
        hierarchies={**recipe.hierarchies, **given.pop("hierarchies")},
        **{role: names for role, names in given.items() if names},
    )


def _private_files(out: Path, holdout: float | None, folder: Path | None) -> dict[str, Path]:
    if holdout is None and folder is not None:
        raise ValueError("--private-dir is for the files that --holdout writes. Give both.")
    folder = folder or out.with_name(f"{out.stem}-private")
    files = {role: folder / f"{role}{out.suffix}" for role in ("members", "holdout")}
    if holdout is None and files["holdout"].exists():
        warnings.warn(
            f"{folder} is from an earlier run. If this release is made from the rows of its "
            "holdout too, an audit against that holdout will miss a leak.",
            skpriv.PrivacyLeakWarning,
            stacklevel=2,
        )
    return {} if holdout is None else files


def _release(sanitizer: Any, members: pd.DataFrame, target: Any) -> pd.DataFrame:
    """Sanitize with the target as `y`, as the sweep did, and put its column back in place."""
    if target is None:
        return sanitizer.sanitize(members)
    release, labels = sanitizer.sanitize(members.drop(columns=[target]), members[target])
    before = members.columns[: members.columns.get_loc(target)]
    release.insert(int(before.isin(release.columns).sum()), target, labels)
    return release


def _in_words(data: dict[str, Any], guarantee: Any) -> str:
    files, n_rows = data["files"], data["n_rows"]
    source = f" from {n_rows['members']:,}" if "members" in n_rows else ""
    lines = [
        f"Wrote {files['release']}: {n_rows['release']:,} rows, made by {data['method']}{source}. "
        f"Its record is {files['record']}.",
        f"Guarantee: {guarantee}",
    ]
    if guarantee.epsilon is not None and not guarantee.holds:
        lines.append("The guarantee does NOT hold: this release is not differentially private.")
    if data["unchanged_columns"]:
        lines.append(f"Real values, released unchanged: {', '.join(data['unchanged_columns'])}")
    if "sanitizer" in files:
        lines.append(f"Saved the fitted sanitizer as {files['sanitizer']}.")
    if "holdout" not in files:
        lines.append("The release is not yet tested. To audit it, sanitize with --holdout 0.2.")
        return "\n".join(lines)
    release, members, holdout = (
        shlex.quote(str(files[role])) for role in ("release", "members", "holdout")
    )
    lines += [
        f"PRIVATE, never to be shared: {members} and {holdout} hold the real rows.",
        "Test the release before you publish it:",
        f"  skpriv audit {release} --members {members} --holdout {holdout} --report report.html",
    ]
    return "\n".join(lines)
