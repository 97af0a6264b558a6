"""Statements about a map on a space. A `domain` or `space` is a box or a named space (`sets.py`).

Only these statements may hold a `spectral` layer. Each says, besides, that the map is defined and continuous on the
whole domain, unless its comment says otherwise.
"""

from verify.kernel.core import Claim

# The map takes the domain into the space.
INTO = Claim("maps-into", ("map", "domain", "space"))

# No value of the map, wherever it is defined, is nearer than `floor` > 0 to some one point of the space.
MISSES = Claim("misses", ("map", "domain", "space", "floor"))

# The map takes no value twice on the domain.
INJECTIVE_ON = Claim("injective-on", ("map", "domain"))

# Every point of the domain has a neighbourhood in it on which the map is injective.
LOCALLY_INJECTIVE_ON = Claim("locally-injective-on", ("map", "domain"))

# The map `inverse` is defined and continuous on the image, and takes each value back to its input.
INVERSE_ON = Claim("inverse-on", ("map", "domain", "inverse"))

# The map `section` is defined and continuous on the image, takes it into the domain, and is a right inverse.
GIVEN_SECTION_ON = Claim("given-section-on", ("map", "domain", "section"))

# The map is a homeomorphism of the domain onto the space.
HOMEOMORPHISM_ONTO = Claim("homeomorphism-onto", ("map", "domain", "space"))

# Some continuous s from the space into the domain is a right inverse, and the map takes a neighbourhood of the values
# of s into the space. A null space is the image.
SECTION_ON = Claim("section-on", ("map", "domain", "space"))

# The map is a covering projection onto the space. A null space is the image.
COVERING_ON = Claim("covering-on", ("map", "domain", "space"))

# The map is a covering projection onto the space, and each point there has `count` preimages.
SHEETS = Claim("sheets", ("map", "domain", "space", "count"))

# For every continuous function from the domain to the space, every compact K in the domain and every ε > 0, some model
# readout ∘ core ∘ features is defined on K, takes K into the space, and is within ε of the function there. The parts
# are those of the claim "universal". A null space is the readout's image, or R^n.
UNIVERSAL_BETWEEN = Claim("universal-between", ("features", "domain", "core", "readout", "space"))
