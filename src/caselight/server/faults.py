"""What is said of an error that nobody foresaw."""

import logging
import traceback

from caselight.domain.errors import CaselightError


def explain(error: Exception) -> str:
    """Returns a message for the page. The server's log gets the place, never the error's own words,
    which may quote a patient's details."""
    if isinstance(error, CaselightError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"The server could not use its disk: {error.strerror}."
    place = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("caselight").error("Unexpected %s at\n%s", type(error).__name__, place)
    return f"Something went wrong ({type(error).__name__}). The server's log says where."
