"""A command in the test's own process, which spares the imports of a new one."""

from typer.testing import CliRunner

from caselight.cli.app import build_app


def run(*arguments, code=None):
    """What would end the program with status 2 is raised."""
    result = CliRunner().invoke(build_app(), [*map(str, arguments)], catch_exceptions=False)
    assert code in (None, result.exit_code), result.stderr
    return result
