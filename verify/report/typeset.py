"""Prose with $TeX$ and `code` as HTML. Formulas become outlines, so they need no script and no font."""

import re
from typing import Any

from markupsafe import Markup, escape

from verify.names import printable

# Pandoc's rule, which leaves "$5 and $6" alone: no space inside either dollar, and no digit after the second.
SPAN = re.compile(r"`(?P<code>[^`]{1,400})`|(?<!\\)\$(?=\S)(?P<tex>[^$]{1,400})(?<=\S)\$(?!\d)(?P<stop>[.,;:)]*)")
# Common commands that mathtext knows by another name.
SYNONYMS = {
    "le": r"\leq",
    "ge": r"\geq",
    "lVert": r"\|",
    "rVert": r"\|",
    "lvert": "|",
    "rvert": "|",
    "tfrac": r"\frac",
    "colon": ":",
    "iff": r"\Leftrightarrow",
    "implies": r"\Rightarrow",
}
MAX_BRACE_DEPTH = 6
UNITS_PER_EM = 100
SCALE = 1.04 / UNITS_PER_EM  # STIX has a small x-height
# Matplotlib's path codes, with the number of points that each command takes.
PATH_COMMANDS = {1: ("M", 1), 2: ("L", 1), 3: ("Q", 2), 4: ("C", 3), 79: ("Z", 1)}


def _path(vertices: Any, codes: Any) -> str:
    pieces, index = [], 0
    while index < len(codes):
        letter, count = PATH_COMMANDS[int(codes[index])]
        points = [] if letter == "Z" else vertices[index : index + count]
        pieces.append(letter + " ".join(f"{x:.1f} {-y:.1f}" for x, y in points))
        index += count
    return "".join(pieces)


def _is_shallow(tex: str) -> bool:
    """The parser's time grows steeply with nesting."""
    depth = 0
    for token in re.findall(r"[{}]|\\left\b|\\right\b", tex):
        depth += 1 if token in ("{", r"\left") else -1
        if depth > MAX_BRACE_DEPTH:
            return False
    return True


def code_spans(text: str) -> Markup:
    """Escaped, with `code` marked up. A dollar sign means nothing here."""
    parts = re.split("`([^`]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts))


class Typesetter:
    """Sets the formulas of one page. Each glyph is defined once, by `definitions`, and used wherever it occurs."""

    def __init__(self) -> None:
        self._outlines: dict[str, Any] = {}
        self._numbers: dict[str, int] = {}
        self._formulas: dict[str, Markup | None] = {}

    def formula(self, tex: str) -> Markup | None:
        """An inline picture of the formula, or None if it is not TeX that can be set."""
        if tex not in self._formulas:
            try:
                self._formulas[tex] = self._set(" ".join(tex.split())) if _is_shallow(tex) else None
            except Exception:  # the parser raises many kinds, and all mean that this is plain text
                self._formulas[tex] = None
        return self._formulas[tex]

    def _set(self, tex: str) -> Markup:
        from matplotlib.font_manager import FontProperties
        from matplotlib.textpath import text_to_path

        source = "$" + re.sub(r"\\([A-Za-z]+)", lambda match: SYNONYMS.get(match[1], match[0]), tex) + "$"
        font = FontProperties(family="STIXGeneral", size=UNITS_PER_EM, math_fontfamily="stix")
        width, height, depth = text_to_path.get_text_width_height_descent(source, font, ismath=True)
        layout: Any = text_to_path.get_glyphs_mathtext(font, source, self._outlines)
        glyphs, self._outlines, rules = layout
        shapes = [f'<path d="{_path(*rule)}"/>' for rule in rules]
        for name, x, y, size in glyphs:
            place = f"translate({x:.0f} {-y:.0f})" + (f"scale({size:.2f})" if size != 1 else "")
            shapes.append(f'<use href="#_{self._numbers.setdefault(name, len(self._numbers))}" transform="{place}"/>')
        return Markup(
            f'<svg class="tex" role="img" aria-label="{escape(tex)}" '
            f'viewBox="0 {depth - height:.0f} {width:.0f} {height:.0f}" '
            f'style="width:{width * SCALE:.2f}em;vertical-align:{-depth * SCALE:.2f}em">{"".join(shapes)}</svg>'
        )

    def line(self, text: str) -> Markup:
        """Everything but a formula that can be set, or a code span, is escaped and stays as it was typed."""
        text = printable(text)
        pieces, end = [], 0
        for match in SPAN.finditer(text):
            if match["code"]:
                piece = Markup("<code>{}</code>").format(match["code"])
            elif picture := self.formula(match["tex"]):
                # The source is there unseen, so that copying and searching find it.
                whole = Markup('<span class="whole">{}<span class="unseen" aria-hidden="true">${}$</span>{}</span>')
                piece = whole.format(picture, match["tex"], match["stop"])
            else:
                continue
            pieces += [text[end : match.start()], piece]
            end = match.end()
        return Markup().join([*pieces, text[end:]])

    def paragraphs(self, text: str) -> Markup:
        parts = re.split(r"\n[ \t]*\n", text)
        return Markup().join(Markup("<p>{}</p>").format(self.line(part)) for part in parts if part.strip())

    def definitions(self) -> Markup:
        """Goes on the page after the last formula."""
        paths = (f'<path id="_{number}" d="{_path(*self._outlines[name])}"/>' for name, number in self._numbers.items())
        return Markup(f'<svg class="glyphs" aria-hidden="true"><defs>{"".join(paths)}</defs></svg>')
