import asyncio
from contextlib import closing

from llm_adapters.beacon import Beacon
from llm_adapters.scheduler import Scheduler


async def test_another_process_waits_for_a_live_turn(tmp_path):
    await Beacon(tmp_path).idle()
    with closing(Scheduler(beacon=Beacon(tmp_path))) as scheduler:
        with scheduler.live():
            waiting = asyncio.create_task(Beacon(tmp_path).idle())
            await asyncio.sleep(0.1)
            assert not waiting.done()
        assert (tmp_path / "live").stat().st_mtime == 0
        await waiting
