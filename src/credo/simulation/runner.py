"""Hand batches to this process or to an executor, and keep whatever is finished."""

from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pickle import PicklingError
from uuid import uuid4

import cloudpickle

from credo.core.errors import CredoError
from credo.core.progress import progress
from credo.simulation.worker import BATCH, Job, Trial, run_batch, run_packed_batch

Task = tuple[int, range]  # a sample size, and the numbers of the experiments


@dataclass
class Runner:
    executor: Executor | None
    stopped: str | None = None  # why, once the run has been cut short

    def _finished(
        self, job: Job, tasks: Sequence[Task]
    ) -> Generator[tuple[Task, list[Trial]], None, None]:
        if self.executor is None:
            yield from ((task, run_batch(job, *task)) for task in tasks)
            return
        try:
            packed = cloudpickle.dumps(job)  # plain pickle refuses a notebook's functions
        except (TypeError, PicklingError) as error:
            raise CredoError(
                f"The models cannot be sent to the workers of `executor` ({error}). Build them "
                "from plain data, such as numbers and arrays, or leave out `executor`."
            ) from None
        futures, run_id = {}, uuid4().hex
        try:
            for task in tasks:
                futures[self.executor.submit(run_packed_batch, packed, run_id, *task)] = task
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        finally:
            for future in futures:
                future.cancel()

    def run(self, job: Job, sizes: Sequence[int], sims: int) -> dict[int, list[Trial]]:
        """The trials at each size that has any, in the order of their numbers."""
        if self.stopped:
            return {}
        tasks = [
            (n, range(at, min(at + BATCH, sims))) for n in sizes for at in range(0, sims, BATCH)
        ]
        done: dict[Task, list[Trial]] = {}
        try:
            with (
                progress("Simulating", len(sizes) * sims) as advance,
                closing(self._finished(job, tasks)) as batches,
            ):
                for task, trials in batches:
                    done[task] = trials
                    advance(len(trials))
        except KeyboardInterrupt:
            self.stopped = "it was interrupted"
        except BrokenExecutor as error:
            self.stopped = f"the executor broke ({error})"
        found: dict[int, list[Trial]] = {}
        for task in (task for task in tasks if task in done):
            found.setdefault(task[0], []).extend(done[task])
        return found
