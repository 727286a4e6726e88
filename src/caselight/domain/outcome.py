"""What happens next, and by when."""

import datetime
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Outcome:
    action: str
    title: str
    within_days: int | None
    """None where nothing is due, and 0 for at once."""
    because: str
    referral: bool = False
    routine: bool = False
    plain: str = ""
    """What the patient is told. {when} stands for the due date."""
    overridden: bool = False
    """Whether the doctor chose it. `because` is then their reason."""
    due: datetime.date | None = None
    """Counted from the examination or, where its date is not known, from the signing."""
