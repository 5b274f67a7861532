"""Draw views as one web page, which runs no script and fetches nothing."""

from html import escape

from piecework.cli.show.views import UNKNOWN_COLOUR, Cell, View
from piecework.cli.terminal import printable

_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tokens</title>
<style>
:root { color-scheme: light dark; }
body {
  display: grid; grid-template-columns: repeat(auto-fit, minmax(min(18rem, 100%), 1fr)); gap: 1rem;
  margin: 1rem; font-family: system-ui, sans-serif;
}
section { padding: 1rem; border: 1px solid #8884; border-radius: .6rem; }
h2 { margin: 0; font-size: 1rem; overflow-wrap: anywhere; }
header p { margin: .2rem 0 .9rem; font-size: .85rem; opacity: .7; }
.line { display: flex; flex-wrap: wrap; gap: .4rem .2rem; margin-top: .4rem; }
.cell { display: flex; flex-direction: column; text-align: center; overflow-wrap: anywhere; }
.cell bdi { min-height: 1.7em; padding: 0 .25em; border-radius: .25em; line-height: 1.7; color: #111; }
.cell small { padding: 0 .2em; font-size: .65rem; line-height: 1.5; opacity: .7; }
.cell.unknown bdi { color: #fff; }
.cell.dropped bdi { color: inherit; opacity: .45; }
</style>
"""


def page_of(views: list[View]) -> str:
    """Return a page with a column for each view."""
    return _HEAD + "".join(map(_section, views))


def _section(view: View) -> str:
    header = f"<header><h2>{escape(view.model)}</h2><p>{view.summary}</p></header>\n"
    lines = "".join(f'<div class="line">{"".join(map(_cell, line))}</div>\n' for line in view.lines)
    return f"<section>\n{header}{lines}</section>\n"


def _cell(cell: Cell) -> str:
    label = escape(cell.label)
    if cell.colour is None:
        return f'<span class="cell dropped" title="in no token"><bdi>{label}</bdi></span>'
    kind = "cell unknown" if cell.colour == UNKNOWN_COLOUR else "cell"
    title = escape(printable(f"{' '.join(cell.tokens)} (characters {cell.start} to {cell.end})"))
    return (
        f'<span class="{kind}" title="{title}"><bdi style="background:{cell.colour}">{label}</bdi>'
        f"<small>{cell.caption}</small></span>"
    )
