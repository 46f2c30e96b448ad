"""`consensus doctor`: the state of the Stan toolchain."""

import argparse
import platform
from importlib.metadata import version


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "--build",
        action="store_true",
        help="first install CmdStan and build every program, as for work offline",
    )


def run(args: argparse.Namespace) -> None:
    """Print the state. A fault ends the report with a line that names the fix."""
    from consensus.toolchain import health

    print(f"consensus  {version('bayes-consensus')}")
    print(f"Python     {platform.python_version()} on {platform.platform()}")
    print(f"CmdStanPy  {version('cmdstanpy')}")
    if args.build:
        health.build_all()
    for subject, state in health.findings():
        print(f"{subject:<10} {state}", flush=True)
