"""A run as one self-contained page: it fetches nothing, and reads whole without its script."""

import importlib

from verify.results import Run

# The module of this package whose `render(run)` makes a command's page. Other commands get `answer`.
PAGES = {"all": "claims", "audit": "audit", "replay": "audit", "compare": "compare"}


def render(run: Run) -> str:
    page = importlib.import_module(f"verify.report.{PAGES.get(run.command[0], 'answer')}")
    return str(page.render(run))
