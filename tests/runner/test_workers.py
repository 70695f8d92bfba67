"""Real processes: local workers, a Dask cluster on loopback, and runs that are killed."""

import logging
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

import facebench as fb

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


SCRIPT = """import os, sys
import facebench as fb

print("begun")

@fb.register("chatty")
def chatty(image):
    print("noise", os.getpid())
    return image

print(fb.run("study.yaml", jobs=2).n_test.sum(), os.getpid())
"""


def test_a_script_needs_no_main_guard_and_its_functions_reach_the_workers(study, here):
    study(degrade="{test: chatty}", repeats=2)
    (here / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=120
    )
    begun, n_test, parent = done.stdout.split()
    assert (begun, n_test) == ("begun", "30"), done.stderr
    workers = set(re.findall(r"noise (\d+)", done.stderr))
    assert len(workers - {parent}) == 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_warning_from_any_process_is_said_once(study, cli, jobs):
    @fb.register("wary")
    def wary(image):
        logging.getLogger("facebench").warning("Mind the gap.")
        return image

    config = study(degrade="{test: [gaussian_noise, wary]}", repeats=2)
    assert cli("run", config, "-j", jobs).stderr.count("Mind the gap.") == 1


def test_a_plugin_that_cannot_be_sent_is_explained(study):
    lock = threading.Lock()
    fb.register("locking", lambda image: image * bool(lock))
    with pytest.raises(fb.FacebenchError, match="run without -j"):
        fb.run(study(degrade="{test: locking}"), jobs=2)


SLOW = """import os, pathlib, time
import facebench

@facebench.register("slow")
def slow(image):
    pathlib.Path(f"{os.getpid()}.busy").touch()
    time.sleep(600)
"""


@pytest.mark.parametrize("sign", ["results/study/.facebench/staging/scores.npz", "*.busy"])
def test_ctrl_c_stops_workers_that_are_starting_or_busy(study, here, sign):
    (here / "plugin.py").write_text(SLOW)
    config = study(degrade="{test: slow}", repeats=4)
    line = [sys.executable, "-m", "facebench", "run", config, "--plugin", "plugin.py", "-j", "2"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        try:
            while run.poll() is None and not list(here.glob(sign)):
                time.sleep(0.05)
            time.sleep(1)
            os.killpg(run.pid, signal.SIGINT)  # A terminal sends it to every process.
            _, messages = run.communicate(timeout=30)
        finally:
            run.kill()
    assert (run.returncode, "Traceback" in messages) == (130, False), messages
    assert "Interrupted" in messages


GROWING = """import os, sys, time
import facebench

@facebench.register("growing")
def growing(image):
    sys.calls = getattr(sys, "calls", 0) + 1
    if sys.calls == 20:  # in its second job
        sys.ballast = b"x" * 350_000_000
        time.sleep(1.1)
    open(f"{os.getpid()}.worker", "w").close()
    return image
"""


def test_a_worker_that_grows_is_not_replaced(study, cli, here, recwarn):
    (here / "plugin.py").write_text(GROWING)
    config = study(degrade="{test: [gaussian_noise, growing]}", repeats=6)
    assert fb.run(config, plugins="plugin.py", jobs=2).n_test.tolist() == [15] * 6
    assert len(list(here.glob("*.worker"))) == 2
    assert not recwarn


def arm(number):
    Path(os.environ["TRAP"]).write_text(str(int(number)))


def test_two_processes_give_the_same_bytes_though_one_dies(run):
    arm(signal.SIGKILL)
    assert run("-j", "2").returncode == 0
    assert not Path(os.environ["TRAP"]).exists()


def test_a_trial_that_kills_its_worker_costs_no_other(run):
    smaller = ("repeats=1", "model={classifier: svm}", "degrade.test.each=[crash, trap]")
    done = run("-j", "2", *(f"--set={setting}" for setting in smaller))
    assert "test=crash and 1 more: its worker process died" in done.stderr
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
    finished = len(list(Path(os.environ["FACEBENCH_CACHE"]).glob("outcomes/*.npz")))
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
    environment = os.environ | {"OPENCV_FOR_THREADS_NUM": "4"}  # as on a machine of four cores
    processes = [
        subprocess.Popen(line, cwd=elsewhere, env=environment, stderr=subprocess.DEVNULL)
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

    def threads_of_opencv():
        import cv2

        return cv2.getNumThreads()

    assert list(cluster.run(threads_of_opencv).values()) == [1]

    def pretend_to_be_older():
        from facebench.digests import versions

        versions()["numpy"] = "0.1"

    cluster.run(pretend_to_be_older)
    assert "a worker has numpy 0.1" in run("--scheduler", address, "--no-cache").stderr


def test_a_cluster_that_is_lost_is_explained(study, here, cluster):
    (here / "slow.py").write_text(SLOW.replace('f"{os', f'f"{here}/{{os'))
    line = [sys.executable, "-m", "facebench", "run", study(degrade="{test: slow}")]
    line += ["--plugin", "slow.py", "--scheduler", cluster.scheduler.address]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as run:
        try:
            while run.poll() is None and not list(here.glob("*.busy")):
                time.sleep(0.05)
            os.kill(cluster.run_on_scheduler(os.getpid), signal.SIGKILL)
            _, messages = run.communicate(timeout=90)
        finally:
            run.kill()
    assert "the cluster lost its work" in messages
    assert "Traceback" not in messages
