"""Does a property hold for every value of some parameters, and for which values does it? See docs/parameters.md."""

from verify.checks.parameters.members import Question
from verify.checks.parameters.proposals import answers

__all__ = ["Question", "answers"]
