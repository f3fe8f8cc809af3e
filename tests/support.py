"""What the tests share."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from bpsym.cli import cli

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
CASE_NAMES = sorted(path.stem for path in CASES.glob("*.toml"))


def needs(*names):
    """Skip a test unless each program or Python package is installed."""
    missing = [name for name in names if not shutil.which(name) and not find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def run(*arguments):
    """The command line, in this process. The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(
        cli, [os.fspath(a) if isinstance(a, Path) else str(a) for a in arguments], catch_exceptions=False
    )
