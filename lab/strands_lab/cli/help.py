"""Lays out a command's --help, with the common options first and the others in sections."""

import click

SECTIONS = {
    "For a real model": ("base_url", "temperature", "max_output", "cache", "parallel", "record"),
    "Only for the bundled refunds and events tasks": ("cedar", "tools", "prompt", "remote"),
    "For Temporal": ("engine", "temporal"),
}


class Grouped(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *SECTIONS)}
        for option in sorted(self.get_params(ctx), key=lambda option: option.name != "scenario"):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                title = next(
                    (t for t, names in SECTIONS.items() if option.name in names), "Options"
                )
                sections[title].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
