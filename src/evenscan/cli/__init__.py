"""The `evenscan` command. Each command imports the library inside its body, to start quickly."""

import atexit
import gc

import typer

from evenscan.cli import audit, convert, evaluate, label, match, predict, project
from evenscan.terminal import plain_errors

app = typer.Typer(
    help="From a hospital's brain MRI archive to a confounder-adjusted AUROC.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(project.demo)
app.command()(project.init)
app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[SNAKEMAKE ARGS]",
)(project.run)
for command in (
    project.clean,
    convert.convert,
    label.label,
    match.match,
    evaluate.evaluate,
    audit.audit,
    predict.predict,
):
    app.command()(command)


def main() -> None:
    atexit.register(gc.freeze)  # or leaving would take up to a second, to collect the libraries
    with plain_errors():
        app(prog_name="evenscan")
