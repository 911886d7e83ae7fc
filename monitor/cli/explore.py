"""`elucut explore`: principal components and clusters of spectra or any table."""

from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path
from typing import Annotated

import typer

from drivers.durable import save
from drivers.files import write_rows
from models.explore.clustering import Dissimilarity, Linkage
from models.explore.exploration import Exploration
from models.reports.explore import MOST_LABELLED, Scale, explore_report, group_rows
from models.spectrum import Quantity
from monitor.api.explore import (
    MOST_IN_MATRIX_FILE,
    RESULTS,
    Choice,
    ObjectKind,
    ResultTable,
    explore_file,
    result_tables,
)
from monitor.cli.console import check_outputs, note, print_table, progress
from monitor.cli.options import parse_range


def command(
    table: Annotated[Path, typer.Argument(help="Spectra, a folder of them, or any table of objects by variables.")],
    objects: Annotated[
        ObjectKind, typer.Option(help="What to compare. A batch is the mean of its rows.")
    ] = ObjectKind.ROWS,
    dissimilarity: Annotated[
        Dissimilarity | None,
        typer.Option(help="correlation is 1 - |r|. The default is euclidean, or given if TABLE is a matrix."),
    ] = None,
    linkage: Annotated[Linkage, typer.Option(help="How far apart two clusters are.")] = Linkage.AVERAGE,
    standardise: Annotated[bool, typer.Option("--standardise", help="Give every variable the same weight.")] = False,
    groups: Annotated[int | None, typer.Option("--groups", "-k", help="The default cuts at the widest gap.")] = None,
    scale: Annotated[Scale, typer.Option(help="Of the dendrogram. similarity is 100 (1 - d/dmax).")] = Scale.DISTANCE,
    ignore: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave out a row or column.")] = None,
    axis_range: Annotated[
        str | None, typer.Option("--range", metavar="LO:HI", help="Use only these wavelengths.")
    ] = None,
    quantity: Annotated[Quantity | None, typer.Option(help="Convert such spectra to absorbance in AU first.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write the charts here.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write every result here as CSV.")] = None,
) -> None:
    """Find the principal components and the clusters of a table, and a representative of each cluster."""
    files = {name: csv / f"{name}.csv" for name in RESULTS} if csv else {}
    check_outputs([*files.values(), *filter(None, [report])], [table])
    with progress() as advance:
        advance("Reading and clustering", 0)
        chosen = Choice(objects, ignore or (), None if axis_range is None else parse_range(axis_range))
        found = explore_file(table, chosen, quantity, dissimilarity, linkage, standardise, groups)
        advance("Writing", 0.7)
        if report:
            save(report, explore_report(found, table.resolve().name, scale))
        if files:
            _write(result_tables(found), files)
    note(*found.notes)
    _show(found)


def _write(results: dict[str, ResultTable], files: dict[str, Path]) -> None:
    for name, path in files.items():
        if name in results:
            text = StringIO()
            write_rows(*results[name], text)
            save(path, text.getvalue())
        elif path.exists():
            note(f"{path} is not from this run.")
    if "dissimilarities" not in results:
        note(f"dissimilarities.csv is written only for up to {MOST_IN_MATRIX_FILE:,} objects.")


def _show(found: Exploration) -> None:
    def show(columns: dict[str, str], rows: Iterable[Sequence[object]]) -> None:
        print()
        heads = [(heading, heading, form) for heading, form in columns.items()]
        print_table(heads, [dict(zip(columns, row, strict=True)) for row in rows], len(columns))

    print(f"{len(found.tree.names)} objects; {found.dissimilarity} dissimilarity, {found.linkage} linkage")
    if pca := found.components:
        rows = zip(pca.names, pca.variances, pca.shares, pca.shares.cumsum(), strict=True)
        show({"Component": "", "Eigenvalue": "#.4g", "Variance": ".1%", "Cumulative": ".1%"}, rows)
    if len(found.tree.names) <= MOST_LABELLED:
        heads = {"Step": "d", "Joins": "", "With": "", "Dissimilarity": ".4g", "Similarity": "z.1f", "Objects": "d"}
        show(heads, found.tree.merge_rows())
    show({"Group": "d", "Objects": "", "Representative": "", "Members": ""}, group_rows(found))
