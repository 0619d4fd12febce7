"""SlateDB's durable puts of one row each. `./dev bench` runs this, and reads its figures.

small_writes.py URI OPTION=VALUE...
"""

import asyncio
import os
import statistics
import sys
import time
from typing import Any

from slatedb.uniffi import DbBuilder, ObjectStoreBuilder, Settings

WARM_UP_SECONDS = 2
MEASURED_SECONDS = 8
ROW_BYTES = 700


async def open_database(uri: str, options: dict[str, str]) -> Any:
    bucket, path = uri.removeprefix("s3://").split("/", 1)
    store = ObjectStoreBuilder.from_url(f"s3://{bucket}")
    for name, value in options.items():
        store.with_config(name, value)
    settings = Settings.default()
    # By default a put waits up to 100 ms for the next flush.
    settings.set("flush_interval", '"1ms"')
    builder = DbBuilder(path, store.build())
    builder.with_settings(settings)
    return await builder.build()


async def measure(database: Any, callers: int) -> None:
    begin = time.monotonic() + WARM_UP_SECONDS
    end = begin + MEASURED_SECONDS
    millis: list[float] = []

    async def keep_putting() -> None:
        while (start := time.monotonic()) < end:
            written = await database.put(os.urandom(16), os.urandom(ROW_BYTES))
            await written.await_durable()
            if begin < (now := time.monotonic()) < end:
                millis.append((now - start) * 1000)

    await asyncio.gather(*(keep_putting() for _ in range(callers)))
    percentiles = statistics.quantiles(millis, n=100)
    figures = {
        "calls a second": len(millis) / MEASURED_SECONDS,
        "p50 ms": percentiles[49],
        "p99 ms": percentiles[98],
    }
    for column, value in figures.items():
        print("SmallWrites", f"slatedb put, {callers:,} under way", column, value, sep="\t")


async def main(uri: str, *options: str) -> None:
    database = await open_database(uri, dict(option.split("=", 1) for option in options))
    for callers in (1, 12, 1000):
        await measure(database, callers)
    await database.shutdown()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
