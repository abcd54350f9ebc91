import asyncio
import threading

import pytest

from llm_adapters.protocol import AdapterError
from llm_adapters.scheduler import Scheduler


@pytest.fixture
def scheduler(request):
    scheduler = Scheduler(patience=getattr(request, "param", 600))
    yield scheduler
    scheduler.close()


def block(scheduler):
    """Occupy the thread until the returned event is set."""
    started, release = threading.Event(), threading.Event()
    scheduler.submit(lambda: started.set() or release.wait(10))
    started.wait(10)
    return release


def test_live_work_comes_first_and_each_kind_keeps_its_order(scheduler):
    release, order = block(scheduler), []
    jobs = [scheduler.submit(lambda n=n: order.append(n), background=n[0] == "b") for n in ("b1", "l1", "b2", "l2")]
    release.set()
    [job.result(10) for job in jobs]
    assert order == ["l1", "l2", "b1", "b2"]


async def test_background_work_waits_for_the_last_live_turn(scheduler):
    with scheduler.live():
        with scheduler.live():
            job = scheduler.submit(lambda: "done", background=True)
            idle = asyncio.create_task(scheduler.idle())
        for _ in range(3):
            await scheduler.run(lambda: None)
        assert not (job.done() or idle.done())
    await idle
    assert job.result(10) == "done"


@pytest.mark.parametrize("scheduler", [0.01], indirect=True)
async def test_constant_callers_do_not_starve_it(scheduler):
    with scheduler.live():
        await scheduler.idle()
        assert await scheduler.run(lambda: "done", background=True) == "done"


async def test_a_failure_is_one_jobs_alone(scheduler):
    with pytest.raises(ZeroDivisionError):
        await scheduler.run(lambda: 1 / 0)
    assert await scheduler.run(lambda: 2) == 2


async def test_a_cancelled_job_never_starts(scheduler):
    release, ran = block(scheduler), []
    task = asyncio.create_task(scheduler.run(lambda: ran.append(True)))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    release.set()
    await scheduler.run(lambda: None)
    assert not ran


def test_closing_cancels_what_is_queued_and_refuses_more(scheduler):
    with scheduler.live():
        job = scheduler.submit(lambda: None, background=True)
        scheduler.close()
    assert job.cancelled()
    with pytest.raises(AdapterError, match="shut down"):
        scheduler.submit(lambda: None)
