"""Sparing the kernel a second look at a costly proof.

A search asks the kernel about each proof before it builds on it, and the runner asks again about the certificate as
stored. Where the first question is costly and the answer is nearly always yes, the search may guess instead. No verdict
rests on a guess: the kernel rejects the certificate of a wrong one, and the runner then searches without guessing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Question = Callable[[], bool]

_guessed: ContextVar[list[Question] | None] = ContextVar("guessed", default=None)


@contextmanager
def guessing() -> Iterator[list[Question]]:
    """Let searches guess. The list collects the questions that they have left unasked."""
    questions: list[Question] = []
    token = _guessed.set(questions)
    try:
        yield questions
    finally:
        _guessed.reset(token)


def probably(question: Question) -> bool:
    """True within `guessing`, and elsewhere the answer to the question."""
    questions = _guessed.get()
    if questions is None:
        return question()
    questions.append(question)
    return True
