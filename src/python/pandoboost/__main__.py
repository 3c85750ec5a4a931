"""Runs a training script as a batch job that can be stopped and resumed.

Each training call gets a folder of checkpoints. On SIGUSR1 or SIGTERM, or as the time runs out, the
call writes a checkpoint and the script exits with status 75. The same command then goes on from
there. Any other exception ends all the ranks. The job scripts run this for a file named *.py.
"""

import argparse
import os
import re
import runpy
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import NoReturn

from pandoboost import Error, Stopped, _job


def slurm_duration(text: str) -> int:
    """The seconds of [DAYS-][HOURS:]MINUTES:SECONDS, as squeue prints them."""
    found = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text)
    if found is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 1:55:00")
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m pandoboost",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--checkpoints", type=Path, metavar="FOLDER", help="by default, SCRIPT.checkpoints"
    )
    parser.add_argument(
        "--time-limit",
        type=slurm_duration,
        metavar="H:MM:SS",
        help="stop before this much time has passed",
    )
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="these go to the script")
    arguments = parser.parse_args()
    if not arguments.script.is_file():
        parser.error(f"there is no file {arguments.script}")
    return arguments


def end_job(status: int, patience: float = 0) -> NoReturn:
    """The other ranks may be waiting for this one, so MPI must not wait for them in turn.

    They get `patience` seconds to come here too, and are then aborted.
    """
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1:
        deadline = time.monotonic() + patience
        all_came = mpi.COMM_WORLD.Ibarrier() if patience > 0 else None
        while all_came is None or not all_came.Test():
            if time.monotonic() >= deadline:
                sys.stdout.flush()
                mpi.COMM_WORLD.Abort(status)
            time.sleep(0.01)
    sys.exit(status)


def main() -> None:
    arguments = read_arguments()
    script: Path = arguments.script
    folder = arguments.checkpoints or Path(f"{script.name}.checkpoints")
    deadline = None if arguments.time_limit is None else time.monotonic() + arguments.time_limit
    job = _job.current = _job.Job(folder.absolute(), deadline)
    for number in (signal.SIGUSR1, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(job, "was_signalled", True))
    # NCCL then takes its memory when it connects, before pando has filled the GPU.
    os.environ.setdefault("NCCL_RUNTIME_CONNECT", "0")
    sys.argv = [str(script), *arguments.arguments]
    sys.path[0] = str(script.resolve().parent)
    try:
        runpy.run_path(str(script), run_name="__main__")
    except Stopped as stop:
        print(f"pando: {stop}; run the same command to go on", file=sys.stderr)
        end_job(stop.status, patience=25)
    except SystemExit as asked:
        if asked.code is None or asked.code == 0:
            return
        if not isinstance(asked.code, int):
            print(asked.code, file=sys.stderr)
        end_job(asked.code if isinstance(asked.code, int) else 1)
    except BaseException as error:
        traceback.print_exc()
        end_job(error.status if isinstance(error, Error) else 1)


if __name__ == "__main__":
    main()
