"""Doing tasks on the workers of a dask.distributed scheduler."""

from collections.abc import Callable, Sequence

from logatome import cores
from logatome.engine.jobs import JobPlan, Task, Unit
from logatome.engine.runner import MachineFailure, do_task
from logatome.errors import LogatomeError, missing_extra, option
from logatome.machines.protocol import Arrays
from logatome.storage.cache import code_digest
from logatome.workers.process import become_worker

_CONNECT_S = 10


def _held(plan: JobPlan) -> JobPlan:
    return plan


def _do(plan: JobPlan, task: Task, code: str) -> dict[Unit, Arrays] | MachineFailure:
    become_worker(code)
    if not plan.cache.folder.is_dir():
        raise LogatomeError(
            f"A worker cannot see {plan.cache.folder}. Workers need the recordings and the "
            "results folder under the same paths as this computer."
        )
    try:
        with cores.limit(1):
            return do_task(plan, task)
    except MachineFailure as failure:
        # A copy without the user's own exception, which might not survive pickling.
        return MachineFailure(failure.machines, failure.cause)


def on_cluster(
    address: str, plan: JobPlan, stages: Sequence[Sequence[Task]], done: Callable[[Task], None]
) -> list[dict[Unit, Arrays]]:
    """Do each stage's tasks on a Dask cluster, calling `done` after each, and give the answers."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise missing_extra("cluster", option("scheduler")) from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LogatomeError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        plan.cache.folder.mkdir(parents=True, exist_ok=True)
        # Submitted, not scattered: the scheduler can then make it again if its worker is lost.
        shared = client.submit(_held, plan, pure=False)
        answers = []
        for tasks in stages:
            futures = {
                client.submit(_do, shared, task, code_digest(), pure=False): task for task in tasks
            }
            try:
                for future in as_completed(futures, loop=client.loop):
                    if isinstance(result := future.result(), MachineFailure):
                        raise result
                    answers.append(result)
                    done(futures[future])
            except KilledWorker as error:
                raise LogatomeError(f"A task keeps ending its worker: {error}") from None
        return answers
