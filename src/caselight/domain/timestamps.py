"""The time as a library records it."""

import datetime


def now(seconds_ago: float = 0) -> str:
    """Returns the time in UTC as ISO 8601, which sorts as text."""
    moment = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=seconds_ago)
    return moment.isoformat(timespec="seconds")
