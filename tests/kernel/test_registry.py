"""Rules are found by their names, which stored certificates hold."""

import importlib
import pkgutil
import subprocess
import sys

from verify.kernel import rules as package
from verify.kernel.core import Rule, rule_modules, rules


def test_the_sources_declare_exactly_the_rules_that_the_modules_hold():
    """This fails for a rule whose name is computed, or which no name of its module holds."""
    names = [module.name for module in pkgutil.walk_packages(package.__path__, package.__name__ + ".")]
    members = [member for name in names for member in vars(importlib.import_module(name)).values()]
    assert {member.name: member for member in members if isinstance(member, Rule)} == rules()


def test_a_fresh_search_finds_the_same_rules():
    assert rule_modules.__wrapped__() == rule_modules()


def test_a_certificate_loads_only_the_family_that_it_names():
    program = """
import sys
from verify import kernel
statement = {"claim": "nonnegative", "expression": ["exp", "x1"], "interval": "(-inf,inf)"}
proof = {"rule": "nonnegative-enclosure", "evidence": {"bound": None}}
kernel.check({"format": 1, "statement": statement, "verdict": "proved", **proof})
print(*{name.split(".")[3] for name in sys.modules if name.startswith("verify.kernel.rules.")})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["formulas"]
