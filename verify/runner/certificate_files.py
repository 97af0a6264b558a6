"""Certificates as files: putting them to the kernel, and binding each to the result that cites it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from verify import kernel
from verify.errors import InputError
from verify.names import slug
from verify.results import Result
from verify.runner.files import MIB, inside, parse_json, read_bytes
from verify.statements import conclusion, figures, sentence

FOLDER = "certificates"
MAX_BYTES = 64 * MIB
MAX_SIDECAR_BYTES = 1024 * MIB
# A sidecar is hashed each time that a certificate names it, so each mention counts.
MAX_HASHED_BYTES = 16 * MAX_SIDECAR_BYTES
KERNEL_FIELDS = ("certificate", "statement_sha256", "relies_on", "rules", "notes", "conclusion")


def serialise(certificate: dict[str, Any], id: str) -> bytes:
    """The file of an encoded certificate. It names its result, so that two results cannot trade certificates."""
    return json.dumps(certificate | {"result": id}, separators=(",", ":")).encode() + b"\n"


@dataclass(frozen=True)
class Checked:
    """A certificate that the kernel has accepted, with the sidecars that it read, by SHA-256."""

    content: bytes
    certificate: dict[str, Any]
    sidecars: dict[str, bytes]
    accepted: kernel.Accepted

    @property
    def statement(self) -> str:
        return json.dumps(self.certificate["statement"], sort_keys=True, separators=(",", ":"))

    @property
    def notes(self) -> str:
        """What the statement stands for, and what was idealised to make it. The kernel does not read them."""
        return str(self.certificate.get("notes", ""))

    @cached_property
    def claim(self) -> str:
        return sentence(self.certificate["statement"], self.notes)

    def unfounded(self, fields: Mapping[str, object]) -> list[str]:
        """The figures among a result's fields that this certificate does not establish."""
        return figures.unfounded(fields, self.certificate, self.sidecars.__getitem__)

    def shared_output(self, fields: Mapping[str, object]) -> dict[str, Any]:
        """The field that goes with a result's collision, if it has one."""
        output = figures.shared_output(fields, self.certificate, self.sidecars.__getitem__)
        return {"shared_output": output} if output else {}

    def for_result(self, id: str) -> "Checked":
        return replace(self, content=serialise(self.certificate, id))

    def fields(self, id: str) -> dict[str, Any]:
        """What a result records. The file is named after its content, so a later run never overwrites it."""
        return {
            **({"conclusion": conclusion(self.certificate)} if self.accepted.verdict == "refuted" else {}),
            **({"notes": self.notes} if self.notes else {}),
            "certificate": f"{FOLDER}/{slug(id)}-{hashlib.sha256(self.content).hexdigest()[:12]}.json",
            "statement_sha256": hashlib.sha256(self.statement.encode()).hexdigest(),
            "relies_on": list(self.accepted.relies_on),
            "rules": list(self.accepted.rules),
        }

    def files(self, id: str) -> dict[str, bytes]:
        """What to write in a run's folder, sidecars first."""
        sidecars = {f"{FOLDER}/{digest}.bin": content for digest, content in self.sidecars.items()}
        return sidecars | {self.fields(id)["certificate"]: self.content}


def check_content(content: bytes, sidecar: Callable[[str], bytes]) -> Checked:
    """Run the kernel on the bytes of a certificate, within the limits of size. Raises `kernel.Rejected`."""
    sidecars: dict[str, bytes] = {}
    hashed = 0

    def limited(digest: str) -> bytes:
        nonlocal hashed
        if digest not in sidecars:
            try:
                sidecars[digest] = sidecar(digest)
            except InputError as error:
                raise kernel.Rejected(f"the sidecar {error}") from None
            if sum(map(len, sidecars.values())) > MAX_SIDECAR_BYTES:
                raise kernel.Rejected(f"the sidecars are larger than the limit of {MAX_SIDECAR_BYTES // MIB} MiB")
        hashed += len(sidecars[digest])
        if hashed > MAX_HASHED_BYTES:
            raise kernel.Rejected("the certificate names its sidecars too often")
        return sidecars[digest]

    if len(content) > MAX_BYTES:
        raise kernel.Rejected(f"the certificate is larger than the limit of {MAX_BYTES // MIB} MiB")
    try:
        certificate = parse_json(content, "the certificate")
    except InputError as error:
        raise kernel.Rejected(str(error)) from None
    return Checked(content, certificate, sidecars, kernel.check(certificate, limited))


def check_file(folder: Path, name: str) -> Checked:
    """Run the kernel on a file and the sidecars beside it, reading nothing outside the folder."""

    def sidecar(digest: str) -> bytes:
        return read_bytes(inside(folder, str(PurePosixPath(name).with_name(f"{digest}.bin"))), MAX_SIDECAR_BYTES)

    try:
        content = read_bytes(inside(folder, name), MAX_BYTES)
    except InputError as error:
        raise kernel.Rejected(str(error)) from None
    return check_content(content, sidecar)


def check_result(folder: Path, result: Result, same_words: bool = True) -> Checked:
    """Run the kernel on a result's certificate, and reject unless the result records just what the kernel finds.

    Another release may word a statement or a citation otherwise, so words are compared only with `same_words`.
    """
    name = result.fields.get("certificate")
    if not isinstance(name, str):
        raise kernel.Rejected(f"the result says {result.verdict} but names no certificate")
    checked = check_file(folder, name)
    found = checked.fields(result.id)
    if checked.accepted.verdict != result.verdict:
        raise kernel.Rejected(f"the result says {result.verdict} but its certificate says {checked.accepted.verdict}")
    if found["statement_sha256"] != result.fields.get("statement_sha256"):
        raise kernel.Rejected("the certificate is about another statement than the result records")
    if checked.certificate.get("result") != result.id:
        raise kernel.Rejected("the certificate was written for another result, or names none")
    cited = result.fields.get("relies_on")
    if not isinstance(cited, list) or len(cited) < len(found["relies_on"]):
        raise kernel.Rejected("the result leaves out mathematics that its certificate relies on")
    if names := checked.unfounded(result.fields):
        raise kernel.Rejected(f"the certificate does not establish the result's {' and '.join(names)}")
    if same_words:
        if result.claim != checked.claim:
            raise kernel.Rejected(f"the result's claim is not its certificate's, which reads: {checked.claim}")
        for key in ("conclusion", "notes", "relies_on", "rules"):
            if result.fields.get(key) != found.get(key):
                raise kernel.Rejected(f"the result's field {key} is not its certificate's")
    return checked
