"""`caselight deliver`"""

from dataclasses import asdict

import typer

from caselight.cli.libraries import working_on
from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import say, show, show_json


def deliver(library: LibraryPath, as_json: AsJson = False) -> None:
    """Send the signed reports that the PACS does not have yet. `serve` does so by itself."""
    with working_on(library) as opened:
        states = opened.deliver()
    failed = {uid: one for uid, one in states.items() if one.state in ("waiting", "failed")}
    held = [uid for uid, one in states.items() if one.state == "superseded"]
    for uid in held:
        say(f"Report {uid[:8]} is not sent, since it was amended to another patient.")
    for uid, state in failed.items():
        say(f"Report {uid[:8]} is still in the outbox. {state.error or ''}")
    if as_json:
        show_json({uid: asdict(state) for uid, state in states.items()})
    else:
        owed = len(states) - len(held)
        show(f"The PACS has {owed - len(failed)} of {owed} signed reports.")
    raise typer.Exit(1 if failed else 0)
