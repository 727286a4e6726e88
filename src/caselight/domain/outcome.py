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
    """Counted from the examination. With no such date, or for "at once", from the signing."""

    @property
    def summary(self) -> str:
        """Returns the action with its time, such as "Refer, within 91 days"."""
        if self.within_days is None:
            return self.title
        if self.within_days == 0:
            return f"{self.title}, at once"
        return f"{self.title}, within {self.within_days} day{'s' * (self.within_days > 1)}"
