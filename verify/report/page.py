"""Filling a template. Every page extends `templates/base.html`, and may use the macros of `parts.html`."""

import base64
import hashlib
import shlex
from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from verify import names
from verify.report import words
from verify.report.collision import collision
from verify.report.typeset import Typesetter, code_spans
from verify.results import Result, Run

if TYPE_CHECKING:
    from verify.report.plots import Drawing

# The fields that have a place of their own on the page. The others are listed with the evidence.
PLACED = {
    *("title", "source", "statement", "note", "form", "expected", "kind", "explained"),
    *("certificate", "statement_sha256", "relies_on", "rules", "traceback"),
    *("plots", "tables", "steps", "layer", "probability", "bound", "floor", "norm", "metrics"),
    *("witness", "near_collision", "shared_output", "input_shape", "conclusion", "notes"),
}


def drawn(plot: "Mapping[str, Any] | Drawing") -> "Drawing":
    """The runner may have had the plot drawn already, by its workers."""
    from verify.report.plots import draw  # a page without plots does without matplotlib

    return draw(plot) if isinstance(plot, Mapping) else plot


def _other_fields(result: Result) -> list[tuple[str, str]]:
    return [
        (name.replace("_", " "), names.shortened(words.shown(value), 600))
        for name, value in result.fields.items()
        if name not in PLACED and value not in (None, "", [], {})
    ]


class _Anchors:
    """Gives each name a fragment of its own, though two names may have the same slug."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, str], str] = {}
        self._uses: dict[str, int] = {}

    def __call__(self, name: str, kind: str = "result") -> str:
        if (kind, name) not in self._given:
            slug = f"{kind}-{names.slug(name)}"
            self._uses[slug] = self._uses.get(slug, 0) + 1
            self._given[kind, name] = slug if self._uses[slug] == 1 else f"{slug}_{self._uses[slug]}"
        return self._given[kind, name]


def _script() -> dict[str, str]:
    """The one script of every page, and the hash by which the page's policy lets no other run."""
    source = files("verify.report").joinpath("templates/page.js").read_text(encoding="utf-8")
    return {"source": Markup(source), "hash": base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}


def fill(template: str, run: Run, **context: Any) -> str:
    """All values are escaped. Only the filters `tex` and `paragraphs` give a dollar sign any meaning."""
    environment = Environment(
        loader=PackageLoader("verify.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    typesetter = Typesetter()
    environment.globals.update(run=run, words=words, glyphs=typesetter.definitions, script=_script())
    environment.filters.update(
        anchor=_Anchors(),
        code_spans=code_spans,
        collision=collision,
        counted=names.counted,
        draw=drawn,
        other_fields=_other_fields,
        paragraphs=typesetter.paragraphs,
        quoted=shlex.quote,
        slug=names.slug,
        shortened=names.shortened,
        shown=words.shown,
        tex=typesetter.line,
    )
    return names.printable(environment.get_template(template).render(context))
