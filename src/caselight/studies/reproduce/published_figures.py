"""The figures that the two papers print, measured on their own data."""

from caselight.metrics.captions import CAPTION_METRICS

PAPER_GRADES = ("normal", "I", "II", "III")

# Accuracy from Table 1; then from Table 2, specificity and sensitivity for each of PAPER_GRADES.
_GRADING = {
    ("pca", "60:40"): (0.75, 0.95, 0.35, 0.87, 0.53, 0.80, 0.64, 0.88, 0.81),
    ("ica", "60:40"): (0.74, 0.95, 0.57, 0.94, 0.85, 0.89, 0.71, 0.94, 0.85),
    ("fisher", "60:40"): (0.80, 0.98, 0.65, 0.96, 0.71, 0.91, 0.78, 0.85, 0.90),
    ("pca", "70:30"): (0.77, 0.93, 0.48, 0.93, 0.81, 0.87, 0.80, 0.94, 0.82),
    ("ica", "70:30"): (0.76, 0.98, 0.62, 0.93, 0.77, 0.87, 0.72, 0.89, 0.81),
    ("fisher", "70:30"): (0.90, 0.96, 0.85, 0.97, 0.81, 0.93, 0.86, 0.97, 0.91),
}
_GRADING_METRICS = (
    "accuracy",
    *(f"{metric}_{grade}" for grade in PAPER_GRADES for metric in ("specificity", "sensitivity")),
)
GRADING = {key: dict(zip(_GRADING_METRICS, row, strict=True)) for key, row in _GRADING.items()}
"""By grader and ratio."""

# The paper prints the same figures for Karpathy with keywords and for its own model.
_CAPTIONING = {
    ("karpathy", None): (0.081, 0.031, 0.009, 0.004, 0.031, 0.117, 0.134),
    ("karpathy", "lstm"): (0.219, 0.134, 0.074, 0.035, 0.116, 0.398, 0.252),
    ("vinyals", None): (0.054, 0.018, 0.002, 0.001, 0.019, 0.056, 0.083),
    ("vinyals", "lstm"): (0.156, 0.088, 0.042, 0.016, 0.076, 0.312, 0.200),
    ("jing", None): (0.130, 0.083, 0.044, 0.012, 0.067, 0.167, 0.149),
    ("jing", "lstm"): (0.216, 0.131, 0.075, 0.037, 0.115, 0.385, 0.258),
    ("li", None): (0.111, 0.060, 0.026, 0.006, 0.051, 0.066, 0.129),
    ("li", "lstm"): (0.217, 0.139, 0.079, 0.043, 0.120, 0.525, 0.267),
    ("context", "sum"): (0.014, 0.002, 0.001, 0.000, 0.004, 0.019, 0.023),
    ("context", "product"): (0.077, 0.031, 0.004, 0.001, 0.028, 0.042, 0.102),
    ("context", "average"): (0.184, 0.114, 0.068, 0.032, 0.100, 0.361, 0.232),
    ("context", "lstm"): (0.219, 0.134, 0.074, 0.035, 0.116, 0.398, 0.252),
}
CAPTIONING = {key: dict(zip(CAPTION_METRICS, row, strict=True)) for key, row in _CAPTIONING.items()}
"""By decoder and fusion, which is None without keywords."""
