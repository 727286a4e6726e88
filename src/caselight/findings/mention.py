"""What a text was read as."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, cast, get_args

from caselight.domain.decisions import FindingStatus

Status = Literal[
    "present", "absent", "suspected", "history", "normal", "other", "planned", "procedure"
]
"""`other` is said of a relative or the fellow eye. `planned` is to be done, or looked for.
`procedure` is a treatment that is named with no word of when."""


@dataclass(frozen=True, slots=True)
class Claim:
    """What is said of one scale."""

    grades: frozenset[str]
    """Those of which it is true: two for "mild to moderate cataract"."""
    named: bool
    """Whether it names them, rather than only affirming or denying the disease."""


@dataclass(frozen=True)
class Mention:
    """One thing that is spoken of, and what is said of it."""

    text: str
    """Its own words, written out, without those that give its status."""
    alone: str
    """The same with its status, as a keyword that needs nothing around it."""
    status: Status
    findings: tuple[str, ...] = ()
    structures: tuple[str, ...] = ()
    """Those that it names."""
    qualifiers: tuple[str, ...] = ()
    """The words of place, amount and kind, and the measurements."""
    terms: frozenset[str] = frozenset()
    """All that it says, in one spelling: findings, structures, and stems of the other words."""
    details: frozenset[str] = frozenset()
    """The terms of its qualifiers."""
    unknown: tuple[str, ...] = ()
    """The words that are in no list. Any of them may turn the meaning."""
    ambiguous: bool = False
    """Whether it could be read with another status too."""
    claims: Mapping[str, Claim] = field(default_factory=dict)
    """By scale."""
    only_grades: bool = False
    """Whether it gives grades and says nothing more."""
    ungradable: bool = False
    narrowed: bool = False
    """Whether it names a smaller place than its finding's own."""
    is_sign: bool = True
    """Whether it could be something wrong, which "biopsies taken" or "Z-line at 40 cm" is not."""
    has_other_subject: bool = False
    """Whether it speaks of something that is no finding or structure of the protocol."""
    refers: bool = False
    """Whether it is a plan to refer."""

    @property
    def is_understood(self) -> bool:
        return not (self.unknown or self.ambiguous)

    @property
    def finding_status(self) -> FindingStatus | None:
        """Returns the status, if it is one that a finding of this site can have."""
        return cast(FindingStatus, self.status) if self.status in get_args(FindingStatus) else None

    @property
    def is_whole(self) -> bool:
        """Tells whether it speaks of its findings as such, with no limit of place, size or kind."""
        return (
            not self.details
            and self.terms <= {*self.findings, *self.structures}
            and not self.narrowed
        )

    @property
    def is_reassuring(self) -> bool:
        return self.status in ("absent", "normal")

    @property
    def may_be_abnormal(self) -> bool:
        """Tells whether something is, was or may be wrong with this site."""
        is_said = self.status in ("present", "suspected", "history") and self.is_sign
        return is_said or self.ambiguous


@dataclass(frozen=True)
class Statement:
    """Mentions that must stay in one sentence, such as a list under one denial."""

    text: str
    """With its shorthand written out, and no full stop."""
    mentions: tuple[Mention, ...]
    keywords: tuple[int, ...] = ()
    """Which of the keywords it was read from."""
    is_plan: bool = False

    @property
    def is_understood(self) -> bool:
        return all(mention.is_understood for mention in self.mentions)

    @property
    def unknown(self) -> list[str]:
        return [word for mention in self.mentions for word in mention.unknown]
