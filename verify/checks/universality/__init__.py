"""Is an architecture a universal approximator? docs/universality.md says what the question means."""

from verify.checks.universality.architecture import Architecture, around_core, in_role, split
from verify.checks.universality.proposals import conclusion, universality, without_a_core

__all__ = ["Architecture", "around_core", "conclusion", "in_role", "split", "universality", "without_a_core"]
