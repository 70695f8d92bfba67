"""Real processes: local workers, a Dask cluster on loopback, and runs that are killed."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

from facebench.child_process import ChildProcess
from facebench.running import cache

SECTIONS = {
    "repeats": 3,
    "data": "{path: faces, size: {each: [[10, 12], [8, 9]]}}",
    "split": "{kind: random, train: 3}",
    "degrade": "{all: lighting, test: {each: [trap, [trap, photon_counting]]}}",
    "model": "{features: {each: [eigenfaces, pclda]}, classifier: {each: [rda_cv, svm]}}",
}
# Once a file named by TRAP exists, the process that takes it sends itself the signal inside.
PLUGIN = """import os, sys
from pathlib import Path
import facebench

@facebench.register("trap")
def trap(image):
    sys.calls = getattr(sys, "calls", 0) + 1
    if sys.calls > 40 and (armed := Path(os.environ["TRAP"])).exists():
        number = int(armed.rename(armed.with_name(str(os.getpid()))).read_text())
        os.kill(os.getpid(), number)
    return image

facebench.register("crash", lambda image: os._exit(1))
"""


@pytest.fixture
def run(study, cli, here, tmp_path_factory, monkeypatch):
    """Runs the study in a new process, and says whether results.csv equals a serial run's."""
    monkeypatch.setenv("TRAP", str(tmp_path_factory.mktemp("trap") / "armed"))
    (here / "plugin.py").write_text(PLUGIN)
    arguments = ["run", study(**SECTIONS), "--plugin", "plugin.py"]
    cli(*arguments, "--no-cache", "--out", "serial")

    def command(*options):
        line = [sys.executable, "-m", "facebench", *arguments, "--out", "out", *options]
        done = subprocess.run(line, capture_output=True, text=True, timeout=120)
        assert "Traceback" not in done.stderr
        if done.returncode == 0:
            assert Path("out/results.csv").read_bytes() == Path("serial/results.csv").read_bytes()
        return done

    return command


def test_figures_drawn_by_a_second_process_equal_those_drawn_here(study, cli, here):
    (here / study(figures="[{kind: roc}, {kind: cmc}, {kind: bars}]")).rename("first.yaml")
    configs = ["first.yaml", study(figures="[{kind: det}]")]
    cli("run", *configs, "--out", "here")
    subprocess.run(
        [sys.executable, "-m", "facebench", "run", *configs, "--out", "there"], check=True
    )
    drawn = list(Path("here").glob("*/figures/*"))
    assert len(drawn) == 8
    for path in drawn:
        assert Path("there", *path.parts[1:]).read_bytes() == path.read_bytes()


def test_ctrl_c_leaves_a_starting_worker_to_its_parent():
    handler = signal.getsignal(signal.SIGINT)
    child = ChildProcess("builtins:object")
    os.kill(child._process.pid, signal.SIGINT)
    child.ask()
    with pytest.raises(TypeError, match="not callable"):  # An answer, so it lives.
        child.answer()
    child.stop()
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_worker_may_print_and_read_and_outlives_a_request_that_it_cannot_unpack(
    here, monkeypatch, capfd
):
    (here / "chatty.py").write_text(
        "import sys\nclass Echo:\n    def __call__(self, value):\n"
        "        print('noise')\n        return value, sys.stdin.read()\n"
    )
    monkeypatch.syspath_prepend(here)

    class Unreadable:
        def __reduce__(self):
            return int, ("one",)

    child = ChildProcess("chatty:Echo")
    child.ask([Unreadable(), bytes(1 << 20)])
    with pytest.raises(ValueError, match="invalid literal"):
        child.answer()
    child.ask(bytes(1 << 20))
    assert child.answer() == (bytes(1 << 20), "")
    child.stop()
    assert capfd.readouterr().err == "noise\n"


def arm(number):
    Path(os.environ["TRAP"]).write_text(str(int(number)))


def test_two_processes_give_the_same_bytes_though_one_dies(run):
    arm(signal.SIGKILL)
    assert run("-j", "2").returncode == 0
    assert not Path(os.environ["TRAP"]).exists()


def test_a_trial_that_kills_its_worker_costs_no_other(run):
    smaller = ("repeats=1", "model={classifier: svm}", "degrade.test.each=[crash, trap]")
    done = run("-j", "2", *(f"--set={setting}" for setting in smaller))
    assert "test=crash: its worker process died" in done.stderr
    assert set(pd.read_csv("out/results.csv").test) == {"trap"}


def test_workers_end_when_their_run_is_killed(run, here):
    (here / "plugin.py").write_text(PLUGIN.replace("os.kill(os.getpid()", "os.kill(os.getppid()"))
    arm(signal.SIGKILL)
    # Workers hold the run's output open, so this returns only once they are gone.
    assert run("-j", "2").returncode == -signal.SIGKILL


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_earlier_results_whole_and_resumes(run, cli, number):
    cli(
        "run",
        "study.yaml",
        "--set",
        "degrade={}",
        "--set",
        "repeats=1",
        "--out",
        "out",
        "--no-cache",
    )
    earlier = {path: path.read_bytes() for path in Path("out").glob("[!.]*")}
    arm(number)
    assert run().returncode != 0
    assert {path: path.read_bytes() for path in Path("out").glob("[!.]*")} == earlier
    finished = len(list(cache.entries()))
    assert 0 < finished < 48
    assert f"reused {finished} " in run().stderr


@pytest.fixture
def cluster(run, tmp_path_factory):
    """A scheduler and two workers, which cannot see the data's folder."""
    elsewhere, dask = tmp_path_factory.mktemp("cluster"), [sys.executable, "-m", "dask"]
    file = elsewhere / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", str(file)]
    worker = [*dask, "worker", *local, "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen(line, cwd=elsewhere, stderr=subprocess.DEVNULL)
        for line in ([*dask, "scheduler", *local, "--port", "0"], worker, worker)
    ]
    try:
        deadline = time.monotonic() + 60
        while not file.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert file.exists()
        with Client(scheduler_file=file) as client:
            client.wait_for_workers(2, timeout=60)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_bytes_though_it_loses_a_worker(run, cluster):
    address = cluster.scheduler.address
    assert address.startswith("tcp://127.0.0.1:")

    def drop_spare_copies_at_once(dask_scheduler):
        manager = dask_scheduler.extensions["amm"]
        manager.stop()
        manager.interval = 0.02
        manager.start()

    cluster.run_on_scheduler(drop_spare_copies_at_once)
    arm(signal.SIGKILL)
    assert run("--scheduler", address).returncode == 0
    assert len(cluster.nthreads()) == 1

    def pretend_to_be_older():
        from facebench.running.code_digests import versions

        versions()["numpy"] = "0.1"

    cluster.run(pretend_to_be_older)
    assert "a worker has numpy 0.1" in run("--scheduler", address, "--no-cache").stderr
