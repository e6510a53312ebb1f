"""A report as one HTML file, which needs no network and no script."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping, Sequence

from jigo.display.blocks import Block
from jigo.display.plots import Panel, plot
from jigo.display.text import escaped
from jigo.files import replacing

_WIDTH = 4.9  # inches: narrow enough for a plot's text to be read on a phone
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { max-width: 46rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; color: #1f2933; background: white;
  font: 16px/1.55 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 1.7rem; line-height: 1.25 }
h2 { margin: 2.4rem 0 .8rem; padding-bottom: .3rem; border-bottom: 1px solid #e4e8ec; font-size: 1.2rem }
h4 { margin: 1.4rem 0 .4rem }
.lead { padding: .1rem 1rem; border-left: 4px solid #2563a8; background: #f0f5fb; font-size: 1.08rem }
table { display: block; max-width: 100%; overflow-x: auto; margin: 1rem 0; border-collapse: collapse;
  font-size: .9rem; font-variant-numeric: tabular-nums;
  /* a shadow at the edge while there is more to scroll to */
  background: linear-gradient(white, white) right / 14px 100% no-repeat local,
    linear-gradient(to left, #0004, transparent) right / 14px 100% no-repeat scroll }
th, td { padding: .3rem .5rem; border-bottom: 1px solid #e4e8ec }
td:first-child { max-width: min(24rem, 40vw); white-space: normal !important; overflow-wrap: break-word;
  word-break: keep-all }
@media (max-width: 30rem) { h1 { font-size: 1.35rem } .lead { font-size: 1rem }
  table { font-size: .8rem } th, td { padding: .3rem .3rem } }
th { color: #66727f; font-weight: 600 }
pre { margin: 0 !important; padding: .3rem .8rem; background: #f5f7f9; font-size: .85rem; white-space: pre-wrap }
figure { max-width: 33rem; margin: 1.8rem 0; break-inside: avoid }
figcaption { margin-bottom: .4rem; font-size: 1.08rem; line-height: 1.35 }
small { display: block; margin-top: .2rem; color: #66727f; font-size: .85rem }
img { display: block; width: calc(100% + 1rem); margin: 0 -.5rem }
"""


def write_page(
    path: str | os.PathLike, title: str, lead: Sequence[Block], sections: Mapping[str, Sequence[Block | Panel]]
) -> None:
    """`lead` stands out under the title. A section with nothing in it is left out, and "" has no heading."""
    body = f'<div class="lead">{"".join(map(html, lead))}</div>' if lead else ""
    for name, parts in sections.items():
        body += f"\n<h2>{escaped(name)}</h2>" * bool(name and parts) + "\n".join(map(html, parts))
    page = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{escaped(title)}</title><style>{_STYLE}</style></head>\n"
        f"<body><main><h1>{escaped(title)}</h1>\n{body}\n</main></body></html>\n"
    )
    with replacing(path) as file:
        file.write(page.encode())


def html(part: Block | Panel) -> str:
    if isinstance(part, Block):
        return part.html()
    source = "data:image/svg+xml;base64," + base64.b64encode(plot(part, width=_WIDTH, titled=False).svg()).decode()
    title = escaped(part.title)
    return (
        f"<figure><figcaption>{title}<small>{escaped(part.note)}</small></figcaption>"
        f'<img alt="Plot: {title}" src="{source}"></figure>'
    )
