import argparse
import json
import sys
import traceback
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from typer.main import get_command

from benchmarks import everyday
from benchmarks.everyday.clinic import HOME, Clinic
from benchmarks.everyday.pages import PAGES, in_browser
from benchmarks.everyday.strains import OF_ONE_SIZE, STRAINS
from benchmarks.everyday.table import markdown
from benchmarks.everyday.verbs import COMMANDS, LISTENERS, PEERS, PYTHON, as_command, in_python
from caselight import Library
from caselight.cli.app import build_app

RESULTS = HOME / "results.json"
UNTIMED = {
    "readings": "`read` is the list of them",
    "opened": "every other verb does it",
    "acting_as": "it only changes a name",
    "take_back": "only the browser has the jobs that it takes back, and it is timed there",
}
_LONG = {"train", "evaluate", "erase", "audit", "prune", "export_starter", "export_research"}
"""Their time is the library's own, so at the tenfold size only Python times them unless named."""


def check_that_all_is_timed():
    verbs = {name for name in vars(Library) if not name.startswith("_")}
    verbs -= {name.split()[0] for name in PYTHON}
    commands = {*get_command(build_app()).commands} - {*LISTENERS, *STRAINS}
    commands -= {line.split()[0] for line in COMMANDS.values()}
    if missing := sorted((verbs | commands) - UNTIMED.keys()):
        sys.exit(f"Time these, or say in UNTIMED why not: {', '.join(missing)}.")


def on_own_copies(cost):
    def on_a_copy(c, name):
        with c:
            return cost(name, c)

    return lambda c: nullcontext(partial(on_a_copy, c))


@contextmanager
def after_imports(c):
    """A verb's first call pays for its imports, which would hide how it grows."""
    with on_own_copies(in_python)(c) as cost:
        yield lambda name: cost(name) if (first := cost(name)).wall < 2 and c.times == 1 else first


@contextmanager
def on_one_server(c):
    with c, in_browser(c) as cost:
        yield cost


INTERFACES = {
    "python": (PYTHON, after_imports),
    "command": ([*COMMANDS, *LISTENERS], on_own_copies(as_command)),
    "browser": (PAGES, on_one_server),
    "peer": (PEERS, on_own_copies(lambda name, c: PEERS[name][1](c))),
    "strain": (STRAINS, on_own_copies(lambda name, c: dict(STRAINS[name](c)))),
}


def is_wanted(names, results, times, way, action):
    if times > 1 and action in {*OF_ONE_SIZE, "reproduce"}:
        return False
    if action in names or f"{way}:{action}" in names:
        return True
    if times > 1 and action in _LONG and way != "python":
        return False
    return way in names if names else str(times) not in results[way].get(action, {})


def main():
    parser = argparse.ArgumentParser(description=everyday.__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], choices=[1, 10])
    arguments, failed = parser.parse_args(), []
    check_that_all_is_timed()
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {w: {} for w in INTERFACES}
    for times in arguments.times:
        (clinic := Clinic(arguments.data.absolute(), times)).prepare()
        for way, (actions, interface) in INTERFACES.items():
            wanted = [*filter(partial(is_wanted, arguments.names, results, times, way), actions)]
            if not wanted:
                continue
            with interface(clinic) as cost:
                for action in wanted:
                    try:
                        result = cost(action)
                    except Exception:  # one broken row must not cost the rest of the run
                        traceback.print_exc(limit=-2)
                        failed.append(f"{way}:{action}")
                        continue
                    results[way].setdefault(action, {})[str(times)] = result
                    RESULTS.write_text(json.dumps(results))
                    print(f"×{times} {way}:{action}", result, file=sys.stderr, flush=True)
    print(markdown(results))
    sys.exit(f"These failed: {', '.join(failed)}." if failed else 0)


main()
