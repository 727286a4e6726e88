"""What a training chose, and why, in a few lines."""

from caselight.cli.output import show
from caselight.domain.training import TrainingSummary


def show_model(number: int, summary: TrainingSummary) -> None:
    show(f"Model {number}, from {summary['cases']} cases.")
    if grading := summary["grading"]:
        check = grading["validation"]
        show(f"Grader: {grading['chosen']}, on {summary['features']['grader']}. {grading['why']}")
        if summary.get("network") == "kept":
            show("  The tuned network is kept, since the library has changed little.")
        scores = ", ".join(f"{name} {score:.2f}" for name, score in grading["candidates"].items())
        show(f"  {check['metric'].capitalize()} on {check['cases']} held-out cases: {scores}")
    drafting = summary["drafting"]
    if drafting["chosen"]:
        show(
            f"Drafter: {drafting['chosen']}, on {summary['features']['drafter']}. {drafting['why']}"
        )
    else:
        show(f"Drafter: none. {drafting['why']}")
