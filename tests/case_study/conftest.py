import contextlib
import io
from types import SimpleNamespace

import pytest

from consensus import case_study, cli


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Run the command once, with shorter chains, and keep the study that it made."""
    folder, studies, real = tmp_path_factory.mktemp("case-study"), [], case_study.run

    def recorded(**options):
        studies.append(real(**options))
        return studies[0]

    options = "--seed 1 --warmup 150 --draws 400 --short-chains 8"
    with (
        pytest.MonkeyPatch.context() as patch,
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        patch.setattr(case_study, "run", recorded)
        status = cli.main(["case-study", "--out", str(folder), *options.split()])
    return SimpleNamespace(
        status=status, folder=folder, study=studies[0], printed=printed.getvalue()
    )


@pytest.fixture(scope="session")
def study(command):
    return command.study
