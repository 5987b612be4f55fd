"""`whist explain`: where an agent gains and loses."""

from pathlib import Path
from typing import Annotated

import typer

from whist_env.cards import NUM_RANKS
from whist_env.cli import options


def command(
    agent: Annotated[str, typer.Argument(help="The agent to explain: a name, a path or module:factory.")],
    reference: Annotated[
        str, typer.Option(help="Its opponent, whose cards it is compared with.")
    ] = "champion",
    deals: Annotated[int, typer.Option(help="Deals, each played twice.")] = 1000,
    seed: options.Seed = 0,
    html: Annotated[
        Path | None,
        typer.Option(help="Write the report, with plots, to this file.", callback=options.expanded),
    ] = None,
    figure: Annotated[
        Path | None,
        typer.Option(
            help="Draw the parts of the edge to a .pdf, .png or .svg file.", callback=options.expanded
        ),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(help="Write the example positions to this PBN file.", callback=options.expanded),
    ] = None,
    ranks: options.Ranks = NUM_RANKS,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Split an agent's edge against a reference among its decisions, to show where it loses."""
    from whist_env.cli.reporting import check_output, measured, note
    from whist_env.cli.reports import check_figure, print_json, print_report, write_figure, write_page
    from whist_env.evaluation import run_explanation
    from whist_env.pbn import write_pbn
    from whist_env.pbn.board import check_full_pack

    if html:
        check_output(html, overwrite)
    if figure:
        check_figure(figure, overwrite)
    if save:
        check_full_pack(ranks)
        check_output(save, overwrite)
    explanation, status = measured(
        lambda: run_explanation(agent, reference, deals, seed, ranks=ranks, workers=workers, progress=True)
    )
    if as_json:
        print_json(explanation.to_json(), explanation.notes)
    else:
        print_report(explanation.report())
    if html:
        write_page(html, explanation, overwrite)
    if figure:
        from whist_env.evaluation.charts import explanation_figure

        write_figure(figure, explanation_figure(explanation), overwrite)
    if save and (boards := explanation.boards()):
        write_pbn(save, boards, overwrite=overwrite)
        note(f"Wrote {save}")
    elif save:
        note(f"No pattern cost the agent any tricks, so {save} was not written.")
    raise typer.Exit(status)
