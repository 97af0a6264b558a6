"""Where every switch is constant on the domain, a question about the map is one about the map without them."""

from functools import partial

from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.rules.switches.reading import read_switched
from verify.kernel.spaces.claims import COVERING_ON, HOMEOMORPHISM_ONTO, INJECTIVE_ON, INTO, SECTION_ON
from verify.kernel.spaces.sets import Space, read_space
from verify.kernel.spaces.subjects import lemma
from verify.kernel.switches.settling import settled


def _settled(claim: Claim, verdict: str, statement: Statement, evidence: Evidence, context: Context) -> None:
    """The `proof` is about the settled map. A refutation also shows it `defined`, as a proof does by its claim."""
    graph, domain = read_switched(statement, context)
    plain = settled(graph, domain, evidence["by_algebra"], context)
    if verdict == "refuted":
        lemma(INTO, (plain, domain, Space.whole(plain.outputs)), "proved", evidence["defined"], context)
    spaces = [statement[name] for name in claim.fields[2:]]
    spaces = [space if space is None else read_space(space, plain.outputs, context) for space in spaces]
    lemma(claim, (plain, domain, *spaces), verdict, evidence["proof"], context)


injection = proves("settled-injection", INJECTIVE_ON)(partial(_settled, INJECTIVE_ON, "proved"))
section = proves("settled-section", SECTION_ON)(partial(_settled, SECTION_ON, "proved"))
covering = proves("settled-covering", COVERING_ON)(partial(_settled, COVERING_ON, "proved"))
homeomorphism = proves("settled-homeomorphism", HOMEOMORPHISM_ONTO)(partial(_settled, HOMEOMORPHISM_ONTO, "proved"))
no_injection = refutes("settled-no-injection", INJECTIVE_ON)(partial(_settled, INJECTIVE_ON, "refuted"))
no_section = refutes("settled-no-section", SECTION_ON)(partial(_settled, SECTION_ON, "refuted"))
no_covering = refutes("settled-no-covering", COVERING_ON)(partial(_settled, COVERING_ON, "refuted"))
no_homeomorphism = refutes("settled-no-homeomorphism", HOMEOMORPHISM_ONTO)(
    partial(_settled, HOMEOMORPHISM_ONTO, "refuted")
)
