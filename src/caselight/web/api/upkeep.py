"""Jobs, models, the audit, pruning and the evaluation."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import Field

from caselight.clinic.curation import overview
from caselight.domain.errors import NotFoundError
from caselight.models.switch import switch_model
from caselight.server import upkeep
from caselight.server.jobs import Job, JobKind, last_result
from caselight.store.access_log import log_seen
from caselight.store.models import ModelInfo
from caselight.web.needs import Administrator, Body, InRoom, Line, Number, Text, User

router = APIRouter(tags=["upkeep"])
_NO_SCRIPTS = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Training(Body):
    """As the options of `caselight train`."""

    grader: Line = "auto"
    features: Literal["auto", "pixels", "dinov2-small"] = "auto"
    drafter: Line = "auto"
    seed: Annotated[int, Field(ge=0, le=2**31)] = 0


class Pruning(Body):
    keep: Annotated[float, Field(gt=0, lt=1)]


class PlanInView(Body):
    at: Line = Field(description="The `at` of the plan in `GET jobs/prune/result`.")


class ModelChoice(Body):
    number: Number


class FindingKey(Body):
    key: Text


@router.get("/job")
async def latest_job(room: InRoom) -> Job | None:
    """The job that is running, or the last one since the server started."""
    return room.jobs.latest


@router.delete("/job", status_code=204)
def cancel_job(room: InRoom, _: Administrator) -> None:
    room.jobs.cancel()


@router.post("/jobs/train", status_code=202)
def start_training(body: Training, room: InRoom, user: Administrator) -> Job:
    """Only a library's first model is used at once. A later one waits for the switch."""
    return room.jobs.start(JobKind.TRAIN, user.name, options=body.model_dump())


@router.post("/jobs/evaluate", status_code=202)
def start_evaluation(room: InRoom, user: Administrator) -> Job:
    return room.jobs.start(JobKind.EVALUATE, user.name)


@router.post("/jobs/audit", status_code=202)
def start_audit(room: InRoom, user: Administrator) -> Job:
    return room.jobs.start(JobKind.AUDIT, user.name)


@router.post("/jobs/prune", status_code=202)
def plan_pruning(body: Pruning, room: InRoom, user: Administrator) -> Job:
    """Plans only. `POST pruning` applies the plan."""
    return room.jobs.start(JobKind.PRUNE, user.name, keep=body.keep)


@router.get("/jobs/{kind}/result")
def job_result(kind: JobKind, room: InRoom, user: User) -> dict[str, Any] | None:
    """What the last finished job of this kind found, and when (`at`)."""
    if (result := last_result(room.store, kind)) is not None:
        log_seen(room.store.database, user.name, f"the result of '{kind}'")
        result.pop("html", None)
    return result


@router.get("/evaluation.html")
def evaluation_page(room: InRoom, user: User) -> HTMLResponse:
    if (result := last_result(room.store, JobKind.EVALUATE)) is None:
        raise NotFoundError("This library has not been evaluated here yet.")
    log_seen(room.store.database, user.name, "the evaluation")
    return HTMLResponse(result["html"], headers={"Content-Security-Policy": _NO_SCRIPTS})


@router.get("/models")
def list_models(room: InRoom) -> list[ModelInfo]:
    return room.store.models.all()


@router.put("/models/current", status_code=204)
def use_model(body: ModelChoice, room: InRoom, user: Administrator) -> None:
    """Visits that nobody has begun are read again."""
    switch_model(room.store, body.number, user.name)


@router.get("/agreement")
def agreement(room: InRoom) -> list[overview.Agreement]:
    """How often doctors changed each model's grade and text before they signed."""
    return overview.agreement(room.store)


@router.get("/findings")
def open_findings(room: InRoom, user: User) -> upkeep.OpenFindings | None:
    """The first of the last audit's findings that nobody has settled."""
    return upkeep.open_findings(room.store, user.name)


@router.post("/findings/accept", status_code=204)
def accept_finding(body: FindingKey, room: InRoom, user: Administrator) -> None:
    upkeep.accept_finding(room.store, user.name, body.key)


@router.post("/pruning", status_code=204)
def apply_pruning(body: PlanInView, room: InRoom, user: Administrator) -> None:
    upkeep.apply_plan(room.store, user.name, body.at)


@router.delete("/pruning")
def undo_pruning(room: InRoom, user: Administrator) -> int:
    """Restore every pruned case, and say how many."""
    return upkeep.undo_plans(room.store, user.name)
