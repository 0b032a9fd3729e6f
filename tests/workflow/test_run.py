from pathlib import Path

import pytest

from relulab.workflow.run import Run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RELULAB_RUN", "")


def test_a_job_queued_by_an_earlier_run_does_not_start(monkeypatch):
    Run.start({"first": 1}, None)._lock.close()
    (first,) = Path(".relulab/runs").iterdir()
    with Run.start({"second": 2}, None)._lock:
        with (job := Run.join())._lock:
            assert job.config == {"second": 2}
        monkeypatch.setenv("RELULAB_RUN", first.name)
        with pytest.raises(ValueError, match="the run that started this job has ended"):
            Run.join()


def test_a_job_waits_until_it_sees_the_new_result(monkeypatch):
    record, run = Path("provenance.json"), Run.start({}, 1)
    with run._lock:
        record.write_text("new")
        run.announce("toy/data", record)
        record.write_text("old, as another node's cache has it")
        with monkeypatch.context() as patch:
            patch.setattr("time.sleep", lambda _: record.write_text("new"))
            run.wait_for(["toy/data", "toy/current"])
        assert record.read_text() == "new"

        record.unlink()
        monkeypatch.setattr("relulab.workflow.run._LATENCY_SECONDS", 0)
        with pytest.raises(ValueError, match="check the shared file system"):
            run.wait_for(["toy/data"])
