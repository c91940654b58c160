"""An imported spec is read once, as any other file is, and goes wherever the file that imports it goes."""

import contextlib
import pickle
from pathlib import Path

import pytest

import smtsem
from smtsem.driver.planning import Request, plan_check
from smtsem.frontends.loading import load
from smtsem.ir.problem import Settings
from tests.support.cli import needs_module, results
from tests.support.cluster import cluster_of_two

IDENTITY = "op h(x: i32) -> i32 { return x }\n"
BROADCAST = "op h(x: i32) -> i32 { return readfirstlane(x) }\n"
TRANSFORM = "transform t(x: i32) { lanes 2; source { return h(x) } target { return x } }\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.spec").write_text(f'import "ops.spec"\n{TRANSFORM}')
    Path("ops.spec").write_text(BROADCAST)


@pytest.mark.parametrize(
    "data",
    [
        f"# caf\xe9\n{IDENTITY}".encode("latin-1"),
        IDENTITY.encode("utf-16"),
        IDENTITY.encode("utf-16-be"),
        IDENTITY.encode("utf-32"),
        IDENTITY.replace(": ", ":\xa0").encode(),
        f"# one\r{IDENTITY}".encode(),
    ],
    ids=range(6),
)
def test_an_import_may_be_saved_in_any_way(data):
    Path("ops.spec").write_bytes(data)
    assert [each["verdict"] for each in smtsem.check("a.spec")["results"]] == ["proved"]


def test_an_import_that_is_not_text_is_blamed_on_its_line():
    Path("ops.spec").write_bytes(bytes(9))
    with pytest.raises(smtsem.InputError, match=r"a\.spec:1:\d+: ops\.spec is not a text file"):
        smtsem.check("a.spec")


@pytest.mark.parametrize("through_a_library", [False, True])
def test_a_job_does_not_read_the_disk(through_a_library):
    Path("library.spec").write_text('import "ops.spec"\n')
    Path("b.spec").write_text(TRANSFORM)
    request = Request(Settings(libraries=(load("library.spec"),) if through_a_library else ()))
    sent = pickle.dumps(plan_check(["b.spec" if through_a_library else "a.spec"], request).jobs[0])
    Path("ops.spec").write_text(IDENTITY)
    *_, answer = pickle.loads(sent).run()
    assert answer.verdict == "refuted"


@needs_module("distributed")
def test_a_dask_worker_s_own_file_is_not_imported(tmp_path):
    (theirs := tmp_path / "worker").mkdir()
    (theirs / "ops.spec").write_text(IDENTITY)
    with contextlib.chdir(theirs), cluster_of_two(theirs) as (address, _), contextlib.chdir(tmp_path):
        assert [each["verdict"] for each in results("check", "a.spec", "--scheduler", address)] == ["refuted"]
