"""`caselight deliver`"""

from contextlib import closing
from dataclasses import asdict

import typer

from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import progress_bars, say, show, show_json


def deliver(library: LibraryPath, as_json: AsJson = False) -> None:
    """Send the signed reports that the PACS does not have yet. `serve` does so by itself."""
    from caselight.clinic.delivery import deliver as workflow
    from caselight.store.store import Store

    with closing(Store(library)) as store, progress_bars() as progress:
        workflow.deliver(store, progress)
        states = workflow.delivery_states(store)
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
