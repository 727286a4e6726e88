"""The results as Markdown."""

from benchmarks.everyday.strains import STRAINS
from benchmarks.everyday.verbs import PEERS

# Every other action's job is the same in a library of any size.
_JOB_GROWS = {
    *("add", "take_back", "queue", "receive", "read", "features"),
    *("train", "evaluate", "evaluate new cases", "compare", "export_starter"),
    *("audit", "prune", "apply_pruning", "undo_pruning", "map", "follow_ups"),
    "similar_regions",  # a process's first search takes in every case
    *(f"export {each}" for each in ("pdf", "letter", "sr", "dicom-pdf", "fhir", "csv")),
    *("export_research", "export_held_back", "deliver"),
    *("verify", "backup", "restore", "erase"),
}
_SLACK, _NOISE_SECONDS = 1.5, 0.05


def markdown(results):
    """`results` holds, by interface and then by action, a result for each size."""
    ways = "python", "command", "browser", "peer"
    lines = [
        "Seconds of wall time, and of CPU time in brackets, at the usual size → at ten times that.",
        "▲ marks what grows half as fast again as its job, and by over a twentieth of a second.",
        "",
        "| Action | Job grows | Python | Command | Browser | Peer |",
        "| --- " * 6 + "|",
    ]
    for name in dict.fromkeys(name for way in ways for name in results[way]):
        job = 10 if name in _JOB_GROWS else 1
        cells = [_cell(results[way].get(name, {}).values(), job) for way in ways]
        cells[-1] = cells[-1] and f"{PEERS[name][0]}: {cells[-1]}"
        lines.append(f"| {name} | ×{job} | {' | '.join(cells)} |")
    lines += ["", "| Work | Usual size → ten times that |", "| --- | --- |"]
    for sizes in filter(None, map(results["strain"].get, STRAINS)):
        for name in next(iter(sizes.values())):
            lines.append(f"| {name} | {_cell([each[name] for each in sizes.values()], 10)} |")
    return "\n".join(lines)


def _cell(figures, job):
    cell = " → ".join(map(_figure, figures))
    if len(figures) < 2:
        return cell
    usual, tenfold = (each if isinstance(each, int) else each[0] for each in figures)
    outgrows = tenfold > _SLACK * job * usual + _NOISE_SECONDS
    return f"{cell}, ×{tenfold / usual:.1f}{' ▲' * outgrows}"


def _figure(figure):
    if isinstance(figure, int):
        return f"{figure / 1e6:.1f} MB"
    places = sum(figure[0] < limit for limit in (10, 1, 0.1))
    wall, cpu = (f"{seconds:.{places}f}" for seconds in figure)
    return f"{wall} ({cpu})"
