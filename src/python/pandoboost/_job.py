"""What a script's training calls get from the batch job that `python -m pandoboost` runs it as."""

import os
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def _owner_of_call(comm: "Intracomm | None") -> str:
    if comm is None:
        rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("SLURM_PROCID") or 0)
        return f"-of-rank-{rank}"
    from mpi4py.MPI import COMM_WORLD

    first = comm.group.Translate_ranks([0], COMM_WORLD.group)[0]
    return "" if comm.size == COMM_WORLD.size else f"-of-group-{first}"


@dataclass
class Job:
    checkpoints: Path
    deadline: float | None  # By time.monotonic.
    was_signalled: bool = False
    calls: Counter[str] = field(default_factory=Counter)  # By the ranks that made them.

    def add_defaults(self, params: dict[str, Any], comm: "Intracomm | None") -> None:
        """Calls are numbered in order, so a script that is run again finds each one's folder.

        A call that does not have all the ranks gets a folder that is named after its first.
        """
        if "checkpoint" not in params:
            owner = _owner_of_call(comm)
            self.calls[owner] += 1
            params["checkpoint"] = self.checkpoints / f"call-{self.calls[owner]}{owner}"
        if self.deadline is not None and "time_limit" not in params:
            params["time_limit"] = f"{max(self.deadline - time.monotonic(), 1):.0f}s"


current: Job | None = None
