"""The options of ``analyze`` and ``predict``. Each imports its work when called."""

from pathlib import Path
from typing import Annotated

import typer

from relulab.cli.table_options import column_names, with_table_options
from relulab.data.options import ReadOptions


def add_analysis_commands(app: typer.Typer) -> None:
    for command in (analyze, predict):
        app.command()(with_table_options(command))


def analyze(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A table with named columns, such as a CSV file.")],
    targets: Annotated[str, typer.Option(metavar="A,B", help="The columns to predict, one task each.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report, the model and the config.")],
    features: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The input columns.  [default: all the others]")
    ] = None,
    lam: Annotated[
        float | None, typer.Option(help="The weight decay, on standardised data.  [default: chosen by validation]")
    ] = None,
    skip: Annotated[bool, typer.Option(help="Give the network an unpenalised linear term.")] = True,
    penalize_bias: Annotated[bool, typer.Option("--penalize-bias", help="Decay the hidden biases too.")] = False,
    cores: Annotated[int | None, typer.Option(min=1, help="The most cores to use.  [default: all]")] = None,
    *,
    read: ReadOptions,
) -> None:
    """Fit networks and kernels to a table, certify and compare them, and write DIR/report.html and DIR/model.npz."""
    from relulab.cli.analyze import analyze_table

    problem = {"lam": lam, "skip": skip, "penalize_bias": penalize_bias}
    chosen = None if features is None else column_names(features)
    analyze_table(table, out, targets=column_names(targets), features=chosen, read=read, problem=problem, cores=cores)


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.npz of an analysis, or its folder.")],
    table: Annotated[str, typer.Argument(metavar="TABLE", help="New rows, with the model's columns in any order.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV file to write.  [default: standard output]")
    ] = None,
    *,
    read: ReadOptions,
) -> None:
    """Apply a saved model to a table's rows, finding its columns by name."""
    from relulab.cli.predict import predict_table

    predict_table(model, table, out, read)
