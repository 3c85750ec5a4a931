"""Where a call runs, where it logs, and how its ranks keep in step."""

import logging
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pandoboost import _job
from pandoboost._errors import InputError, PandoWarning, in_python_terms

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

_LOGGER = logging.getLogger("pandoboost")
_NUMBERED_GPU = re.compile(r"(?:cuda|gpu):(\d{1,4})")


@dataclass(slots=True)
class Session:
    """The engine reads these members, and calls these methods while it works."""

    device: str = "auto"
    gpus: int = 1
    first_gpu: int | None = None
    threads: int = 0
    comm: "Intracomm | None" = None
    trains: bool = False
    prints_log: bool = False
    was_interrupted: bool = False

    @property
    def logs_all(self) -> bool:
        return bool(self.prints_log) or _LOGGER.isEnabledFor(logging.INFO)

    @property
    def is_first(self) -> bool:
        return self.comm is None or self.comm.rank == 0

    def log(self, line: str, is_warning: bool) -> None:
        if is_warning:
            warnings.warn(in_python_terms(line), PandoWarning, stacklevel=_depth_of_package())
        elif self.prints_log:
            print(line, file=sys.stderr)
        else:
            _LOGGER.info("%s", line)

    def asks_to_stop(self) -> bool:
        """Only training heeds the scheduler's signal, since only it can go on later."""
        was_signalled = _job.current is not None and _job.current.was_signalled
        return self.was_interrupted or (self.trains and was_signalled)

    @contextmanager
    def holding_back_ctrl_c(self) -> Iterator[None]:
        """Makes Ctrl-C a request to stop, and raises KeyboardInterrupt once the engine has.

        It would otherwise break into the user's objective in the middle of a round, where no
        checkpoint can be written. A second Ctrl-C does that.
        """
        usual = signal.default_int_handler
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not usual
        ):
            yield
            return

        def take_note(*_: object) -> None:
            self.was_interrupted = True
            signal.signal(signal.SIGINT, usual)

        signal.signal(signal.SIGINT, take_note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)
            if self.was_interrupted:
                raise KeyboardInterrupt from None


def _depth_of_package() -> int:
    """The `stacklevel` that points a warning at the line that called into this package."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        depth, frame = depth + 1, frame.f_back
    return depth


def _whole_number(name: str, value: Any, least: int) -> int:
    if not hasattr(value, "__index__") or not least <= value <= 1024:
        raise InputError(f"`{name}` must be a whole number from {least} to 1,024, not {value!r}")
    return int(value)


def take_session(params: dict[str, Any], comm: "Intracomm | None") -> Session:
    """Moves the parameters that say where to run out of `params`."""
    session = Session(comm=comm)
    if (device := params.pop("device", None)) is not None:
        session.device = str(device)
        if numbered := _NUMBERED_GPU.fullmatch(session.device):
            session.device, session.first_gpu = "cuda", int(numbered[1])
    if (gpus := params.pop("gpus", None)) is not None:
        session.gpus = _whole_number("gpus", gpus, 1)
    if (threads := params.pop("threads", None)) is not None:
        session.threads = max(_whole_number("threads", threads, -1), 0)
    return session


@contextmanager
def on_all_ranks(comm: "Intracomm | None") -> Iterator[None]:
    """Runs a block that must not communicate. If it raises on any rank, it raises on all.

    The others would otherwise wait for ever in the engine's first collective.
    """
    if comm is None:
        yield
        return
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise InputError("`comm` must be an mpi4py communicator that this rank is in")
    try:
        yield
    except BaseException as error:
        comm.allgather(repr(error))
        raise
    for rank, failure in enumerate(comm.allgather(None)):
        if failure is not None:
            raise InputError(f"rank {rank} raised {failure}")
