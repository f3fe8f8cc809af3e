"""The public result of a check."""

from dataclasses import dataclass
from typing import Any

from ..check.steps import Report
from ..check.verdicts import Verdict, Verdicts


@dataclass(frozen=True, repr=False)
class CheckResult:
    """True if something was checked and nothing is wrong. It prints as `bpsym check` does."""

    found: Report | Verdicts

    @property
    def passed(self) -> bool:
        return self.found.passed

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        """One for each equals sign of a claim or a document, with its `line`, `verdict` and `reason`."""
        return self.found.verdicts if isinstance(self.found, Verdicts) else ()

    def to_json(self) -> dict[str, Any]:
        """What `bpsym check --json` prints, as a dictionary."""
        return self.found.to_json()

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return str(self.found)
