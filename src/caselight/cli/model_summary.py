"""What a training chose, and why, in a few lines."""

from caselight.cli.output import show
from caselight.domain.quality import described
from caselight.domain.training import GradingSummary, ReferralSummary, TrainingSummary


def show_model(number: int, summary: TrainingSummary) -> None:
    show(f"Model {number}, from {summary['cases']} cases.")
    if grading := summary["grading"]:
        show(f"Grader: {grading['chosen']}, on {summary['features']['grader']}. {grading['why']}")
        if summary.get("network") == "kept":
            show("  The tuned network is kept, since the library has changed little.")
        _show_checks(grading)
    for key, other in summary.get("other_scales", {}).items():
        show(f"Grader of {key}: {other['chosen']}. {other['why']}")
        _show_checks(other)
    if unchecked := summary.get("unchecked"):
        show(f"From the starter, and unchecked: {', '.join(unchecked)}.")
    if findings := summary.get("findings"):
        areas = (f"{n} {f['auc']:.2f}" if f["auc"] else n for n, f in findings.items())
        show(f"Findings, with their AUC on held-out patients: {', '.join(areas)}.")
    if referral := summary.get("referral"):
        show(f"Referral: {_referral(referral)}")
    if site := summary.get("site"):
        told = (
            f"told from {site['told']} of {site['cases']} held-out images, {site['wrong']} wrongly."
            if site["told"]
            else "not told from the picture, since that was not sure enough on held-out images."
        )
        show(f"{site['of'].capitalize()}: {told}")
    if quality := summary.get("quality"):
        show(f"Quality: {described(quality)}")
    drafting = summary["drafting"]
    if drafting["chosen"]:
        show(
            f"Drafter: {drafting['chosen']}, on {summary['features']['drafter']}. {drafting['why']}"
        )
        if borrowed := drafting.get("borrowed_findings"):
            show(f"Findings that it may write from the image alone: {', '.join(borrowed)}.")
    else:
        show(f"Drafter: none. {drafting['why']}")
    if grown := summary.get("growth"):
        show(f"More cases: {grown['advice']}")
    if waiting := summary.get("grade_next"):
        show(
            f"Grade these cases next, which stand for the ungraded: {', '.join(map(str, waiting))}."
        )


def _show_checks(grading: GradingSummary) -> None:
    check = grading["validation"]
    scores = ", ".join(f"{name} {score:.2f}" for name, score in grading["candidates"].items())
    show(f"  {check['metric'].capitalize()} on {check['cases']} held-out cases: {scores}")
    levels = {"an image": grading.get("image_helpers"), "a site": grading.get("site_helpers")}
    for level, helpers in levels.items():
        if helpers:
            show(f"  Also used for {level}, since it helped on those cases: {', '.join(helpers)}")


def _referral(referral: ReferralSummary) -> str:
    if referral["threshold"] is None:
        return f"by the grades alone. {referral['why']}"
    return (
        f"from a probability of {referral['threshold']:.2f}, set for a sensitivity of "
        f"{referral['wanted'] * 100:g}%.\n  On {referral['sites']} held-out sites, that refers "
        f"{referral['sensitivity']:.0%} of the {referral['referable']} that need it, and "
        f"{1 - referral['specificity']:.0%} of the rest.\n  Those sites also chose the methods, so "
        "this flatters. `caselight evaluate` gives a fair figure."
    )
