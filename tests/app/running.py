"""A pando job that a test watches, signals and kills while it runs."""

import contextlib
import glob
import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

from harness import command_line, environment


def files_now(pattern):
    """Lists the paths that match, in folders that a running job may be changing.

    Path.glob raises an error if a folder is removed while it is being searched. glob.glob skips
    such a folder, and also the hidden ones, which hold the job's unfinished files.
    """
    return glob.glob(pattern, recursive=True)


def descendants(pid):
    children = []
    for listing in files_now(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError):
            children += map(int, Path(listing).read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


def dies_soon(pid):
    """mpirun sends its last SIGKILL and exits without waiting, so a rank may outlive it briefly."""
    for _ in range(200):
        if not os.path.exists(f"/proc/{pid}/fd/0"):
            return True
        time.sleep(0.05)
    return False


class Running:
    """On leaving the `with` block, or after two minutes, whatever is left of the job is killed."""

    def __init__(self, *words, env=None, command=None, **options):
        self.process = subprocess.Popen(
            command or command_line(words, options),
            env=environment(**(env or {})),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            # Tests in the background ignore SIGINT, and a shell that inherits that cannot trap it.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.log = ""
        self.deadline = threading.Timer(120, self.kill)
        self.deadline.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.deadline.cancel()
        self.kill()
        self.process.stderr.close()

    def ranks(self):
        """Their process ids, in order of rank."""
        return descendants(self.process.pid) or [self.process.pid]

    def kill(self, ranks=None):
        if self.process.poll() is None:
            for pid in ranks or self.ranks():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)  # mpirun clears its shared memory away.
            self.process.kill()
        self.process.wait()

    def await_line(self, pattern, or_end=False):
        for line in self.process.stderr:
            self.log += line
            if re.search(pattern, line):
                return
        assert or_end, f"the job ended without '{pattern}':\n{self.log}"

    def suspend_then_stop(self, seconds, resumed_for):
        """Freezes all ranks, lets them go on, then asks them for a checkpoint and a stop."""
        steps = (signal.SIGSTOP, seconds), (signal.SIGCONT, resumed_for), (signal.SIGUSR1, 0)
        for number, pause in steps:
            for pid in self.ranks():
                os.kill(pid, number)
            time.sleep(pause)

    def finish(self, status):
        """Wait for the end, check the exit status, and return the log."""
        self.log += self.process.stderr.read()
        assert self.process.wait() == status, self.log
        return self.log
