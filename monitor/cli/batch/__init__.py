"""`elucut batch`: the journal's batches. All of it works while the service runs."""

import typer

from monitor.cli.batch import keeping, laboratory, records

command = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
command.command("list")(records.show_list)
command.command()(records.report)
command.command()(keeping.verify)
command.command("import")(laboratory.import_table)
command.command()(laboratory.withdraw)
command.command()(laboratory.agreement)
command.command()(laboratory.export)
command.command()(keeping.backup)
command.command()(keeping.archive)
