"""Runs made by hand, for the report to draw."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

import numpy as np

from verify import figures
from verify.results import Result, Run

HOSTILE = '</title></pre>"><script>alert(1)</script><img src=x>[/bold]{{7*7}}\x1b[2J\x00\ud800$\\frac{$ costs $5'


def run_of(command, *results):
    return Run(tuple(command), 0, {"layerproof": "0"}, results)


def case(id, verdict="proved", form="instance", **fields):
    about = {"title": f"Title of {id}", "source": "", "statement": "", "note": "", "form": form, "expected": verdict}
    return Result(id, verdict, f"Claim of {id}", f"Reason of {id}", about | fields)


def cell(id, error=0.5, verdict="wrong", line=None, follows=None, text="text", **fields):
    """A faulty cell of an audit, with `text` wherever the audited code's own words go."""
    op, dtype, aspect, region = id.split("/")
    own = {"op": op, "dtype": dtype, "aspect": aspect, "region": region, "error": error, "digits": 0.0}
    own |= {"symptom": "inaccurate" if error else "not finite", "inputs": {text: [0.25]}, "got": [1.0], "right": [2.0]}
    own |= {"finding": follows or id, "script": "scripts/a.py", "fails": True}
    if not follows:
        own |= {"cause": f"Cause of {aspect} in {region}", "harm": 1.0, "nearby": None, "source": f"print({text!r})"}
    if line:
        place = {"file": f"lib/{text}.py", "line": line, "function": text, "code": text}
        entry = {"file": "lib/api.py", "line": 1, "function": f"own_{op.rpartition('.')[2]}", "code": text}
        own["blame"] = place | {"mechanism": "rounding", "why": text, "origin": place}
        own["blame"] |= {"chain": [entry | {"file": "adapter.py", "function": "call"}, entry, place]}
        own["blame"] |= {"context": {"first": line - 1, "lines": [text] * 3}}
        own["repair"] = place | {"old": text, "new": text, "helper": text, "error_before": error, "error_after": 1e-8}
        own["reference_form"] = place
    return Result(id, verdict, "", f"Reason of {id}", own | fields)


def passing(id, verdict="accurate"):
    return Result(id, verdict, fields=dict(zip(("op", "dtype", "aspect", "region"), id.split("/"), strict=True)))


def audit_of(*cells, name="lib", family="ball", ranges=None):
    """`ranges` adds to the entry of each operation that it names."""
    pairs = dict.fromkeys((each["op"], each["dtype"]) for each in cells)
    entries = [{"op": op, "dtype": dtype, "range": "", "holds": []} | (ranges or {}).get(op, {}) for op, dtype in pairs]
    regions = {each["region"]: "some inputs" for each in cells}
    fields = {
        "target": {"name": name, "adapter": name},
        "library_versions": {name: "1.0"},
        "device": {"device": "cpu"},
        "baseline": None,
        "ranges": entries,
        "families": [{"name": family, "ops": list(dict.fromkeys(op for op, _ in pairs)), "regions": regions}],
    }
    return Run(("audit", name), 0, {"layerproof": "0"}, cells, fields)


def everything(text):
    """Fields of every kind that the report draws, with `text` wherever a name goes."""
    x = np.arange(1, 6)
    curves = [
        figures.series(text, x, [1e-9, 0, np.nan, 1e-3, 1], low=x * 1e-10, high=x),
        figures.series("points", x, x, "points", low=x / 2, high=x * 2),
    ]
    regions = figures.panel(text, np.eye(4), extent=(0, 1, 0, 1), points=[figures.points(text, [0.5], [0.5])])
    return {
        "layer": {"name": text, "op": text, "size": 3},
        "steps": [text],
        "relies_on": [text],
        "metrics": {text: 0.25},
        "tables": [figures.table(text, [text], [[text]])],
        "plots": [
            figures.xy(text, curves, caption=text, x_label=text, y_label=text, y_scale="log"),
            figures.image(text, [regions, figures.panel(text, np.ones((2, 2, 3)))]),
        ],
        "witness": {"x": ["0"] * 48, "y": ["1/2"] + ["0"] * 47},
        "input_shape": [3, 4, 4],
        text: text,
    }


@dataclass
class Page:
    tags: list = field(default_factory=list)
    text: str = ""

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def parse(html):
    page, parser, words = Page(), HTMLParser(), []
    parser.handle_starttag = lambda tag, attributes: page.tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed(html)
    page.text = " ".join(" ".join(words).split())
    return page
