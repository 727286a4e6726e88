"""The standard codes that DICOM and FHIR reports share, in the form that scales give theirs."""

from caselight.domain.record import Eye

REPORT = {"system": "LN", "code": "18748-4", "display": "Diagnostic imaging study"}
FINDING = {"system": "DCM", "code": "121071", "display": "Finding"}
IMPRESSION = {"system": "DCM", "code": "121073", "display": "Impression"}
FOLLOW_UP = {"system": "DCM", "code": "111053", "display": "Recommended Follow-up"}
FOLLOW_UP_DATE = {"system": "DCM", "code": "111054", "display": "Recommended Follow-up Date"}
STATUSES = {
    "present": {"system": "SCT", "code": "52101004", "display": "Present"},
    "absent": {"system": "SCT", "code": "2667000", "display": "Absent"},
    "suspected": {"system": "SCT", "code": "415684004", "display": "Suspected"},
    "history": {"system": "SCT", "code": "392521001", "display": "History of"},
}
EYE = {"system": "SCT", "code": "81745001", "display": "Eye"}
LATERALITY = {"system": "SCT", "code": "272741003", "display": "Laterality"}
SIDES = {
    Eye.LEFT: {"system": "SCT", "code": "7771000", "display": "Left"},
    Eye.RIGHT: {"system": "SCT", "code": "24028007", "display": "Right"},
}
