"""Another Python process that answers calls, one at a time, and ends when this one does."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pkgutil import resolve_name
from typing import IO, Any, cast

import cloudpickle

from facebench.errors import FacebenchError

_ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ],
    "1",
)


class ChildDied(FacebenchError):
    pass


class ChildProcess:
    """`server` names a class, as "module:Class". The child makes one, and calls it for each ask."""

    def __init__(self, server: str) -> None:
        # Not multiprocessing, which would run the user's script again in the child.
        command = [sys.executable, "-P", "-m", __name__, server, str(os.getpid())]
        paths = {"PYTHONPATH": os.pathsep.join(map(os.fspath, sys.path))}
        with _ignoring_ctrl_c():
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD | paths,
            )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(BufferedReader, self._process.stdout)

    def ask(self, *arguments: Any) -> None:
        request = cloudpickle.dumps(arguments)
        with suppress(OSError):  # It has died, which `answer` will say.
            _send(request, self._requests)

    def wait(self) -> None:
        """Until `answer` has something to say."""
        self._answers.peek()

    def answer(self) -> Any:
        """What the call gave. What it raised is raised here."""
        try:
            message = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            self.stop()
            raise ChildDied("a worker process died, perhaps for lack of memory") from None
        result, error = pickle.loads(message)
        if error is not None:
            raise error
        return result

    def stop(self) -> None:
        self._process.terminate()
        with suppress(OSError), self._process:  # Leaving it closes the pipes.
            self._process.wait()


def _send(message: bytes, pipe: IO[bytes]) -> None:
    """Pickled once more, so that the reader takes all of it before anything in it can fail."""
    pickle.dump(message, pipe)
    pipe.flush()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A child inherits this, so Ctrl-C during its imports prints no traceback."""
    if threading.current_thread() is not threading.main_thread():  # No other may set a handler.
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler or signal.SIG_DFL)


def _serve(server: str, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if os.name == "posix":
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A plug-in that reads or prints must not meet the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    call = resolve_name(server)()
    gc.freeze()
    with suppress(EOFError, pickle.UnpicklingError, ConnectionError), requests, answers:
        while True:
            request = pickle.load(requests)
            try:
                result, failure = call(*pickle.loads(request)), None
            except Exception as error:
                result, failure = None, error
            sys.stdout.flush()  # It is stopped without warning.
            _send(cloudpickle.dumps((result, failure)), answers)
            del request, result


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its children."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))
