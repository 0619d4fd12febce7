"""The vector peers, each with 5-bit RaBitQ. `./dev bench` runs this, and reads its figures.

vectors.py real PATH METRIC PARTITIONS   faiss, Lance and Paimon on PATH.parquet
vectors.py given ROW FILE...             Lance, with the first 4,096 vectors as centroids
"""

import io
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Floats = NDArray[np.float32]
K = 10
BITS = 5
PROBES = [5, 10, 20, 40]
MEASURED_SECONDS = 2


class Peer(Protocol):
    def build(self) -> None: ...
    def find(self, query: Floats, probes: int) -> list[int]: ...


class Faiss:
    """From an array in memory, to an index in memory. Unit vectors make L2 rank as a cosine does."""

    def __init__(self, vectors: Floats, partitions: int) -> None:
        if "avx512f" in Path("/proc/cpuinfo").read_text():
            # Left alone, its BLAS may not notice AVX-512.
            os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
        import faiss

        self.faiss: Any = faiss
        self.vectors = vectors
        self.index = self.faiss.index_factory(vectors.shape[1], f"RR,IVF{partitions},RaBitQfs{BITS}")
        self.lists = self.faiss.extract_index_ivf(self.index)

    def build(self) -> None:
        self.index.train(self.vectors)
        self.index.add(self.vectors)
        self.faiss.omp_set_num_threads(1)  # which is faster for one query at a time

    def find(self, query: Floats, probes: int) -> list[int]:
        self.lists.nprobe = probes
        _, rows = self.index.search(query.reshape(1, -1), K)
        return list(rows[0])


class Lance:
    """From a table on disk, to a committed index."""

    def __init__(self, vectors: Floats, folder: str, metric: str, **settings: Any) -> None:
        import lance

        self.settings = {"metric": metric, "num_bits": BITS, **settings}
        self.table: Any = lance.write_dataset(pa.table([as_lists(vectors)], ["vector"]), folder)

    def build(self) -> None:
        self.table.create_index("vector", "IVF_RQ", replace=True, **self.settings)

    def find(self, query: Floats, probes: int) -> list[int]:
        wanted = {"column": "vector", "q": query, "k": K, "nprobes": probes}
        rows = self.table.to_table(nearest=wanted, columns=["_distance"], with_row_id=True)
        return list(rows["_rowid"].to_numpy())


class Paimon:
    """From an array in memory, to an index file in memory."""

    def __init__(self, vectors: Floats, metric: str, partitions: int) -> None:
        import paimon_vindex

        self.library: Any = paimon_vindex
        self.vectors = vectors
        numbers = {"dimension": vectors.shape[1], "nlist": partitions, "rq.bits": BITS}
        self.options = {"index.type": "ivf_rq", "metric": metric} | {k: str(v) for k, v in numbers.items()}
        self.stored = b""
        self.reader: Any = None

    def build(self) -> None:
        sink = io.BytesIO()
        model = self.library.VectorIndexTrainer.train(self.options, self.vectors)
        with self.library.VectorIndexWriter(model) as writer:
            writer.add_vectors(np.arange(len(self.vectors)), self.vectors)
            writer.write(sink)
        self.stored = sink.getvalue()

    def pread_many(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        return [self.stored[start : start + length] for start, length in ranges]

    def find(self, query: Floats, probes: int) -> list[int]:
        if self.reader is None:
            self.reader = self.library.VectorIndexReader(self)
            self.reader.optimize_for_search()
        rows, _ = self.reader.search(query, self.library.SearchParams.ivf(K, probes))
        return list(rows)


def as_lists(vectors: Floats) -> Any:
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.reshape(-1)), vectors.shape[1])


def load(*files: str) -> Floats:
    columns = [pq.read_table(file, columns=["vector"])["vector"].combine_chunks() for file in files]
    return np.vstack([column.flatten().to_numpy().reshape(len(column), -1) for column in columns])


def exact_neighbours(vectors: Floats, queries: Floats) -> list[set[int]]:
    wide = vectors.astype(np.float64)
    distances = (wide * wide).sum(axis=1) - 2 * queries.astype(np.float64) @ wide.T
    return [set(np.argpartition(row, K)[:K]) for row in distances]


def recall(found: list[list[int]], truth: list[set[int]]) -> float:
    return statistics.fmean(
        len(wanted.intersection(rows)) / K for rows, wanted in zip(found, truth, strict=True)
    )


def build_seconds(peer: Peer) -> float:
    start = time.perf_counter()
    peer.build()
    return time.perf_counter() - start


def rate(peer: Peer, queries: Floats, probes: int) -> float:
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < MEASURED_SECONDS:
        peer.find(queries[calls % len(queries)], probes)
        calls += 1
    return calls / (time.perf_counter() - start)


def resident_kib(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def real(folder: str, path: str, metric: str, partitions: int) -> None:
    vectors, queries = load(f"{path}.parquet"), load(f"{path}-queries.parquet")
    if metric == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    truth = exact_neighbours(vectors, queries)
    peers: list[Peer] = [
        Faiss(vectors, partitions),
        Lance(vectors, folder, metric, num_partitions=partitions),
        Paimon(vectors, metric, partitions),
    ]
    for peer in peers:
        row = f"RealVectors\t{Path(path).name}, {type(peer).__name__.lower()}"
        print(row, "build s", build_seconds(peer), sep="\t")
        for probes in PROBES:
            found = [peer.find(query, probes) for query in queries]
            print(row, f"recall at {probes}", recall(found, truth), sep="\t")
            print(row, f"rate at {probes}", rate(peer, queries, probes), sep="\t")


def given(folder: str, name: str, files: list[str]) -> None:
    vectors = load(*files)
    peer = Lance(vectors, folder, "l2", num_partitions=4096, ivf_centroids=vectors[:4096].copy())
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_kib("VmRSS")
    row = f"GivenCentroids\t{name}"
    print(row, "ms", 1000 * statistics.median(build_seconds(peer) for _ in range(3)), sep="\t")
    print(row, "peak MiB", (resident_kib("VmHWM") - before) / 1024, sep="\t")
    queries = vectors[-100:]
    found = [peer.find(query, 20) for query in queries]
    print(row, "recall", recall(found, exact_neighbours(vectors, queries)), sep="\t")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["real", data, distance, count]:
                real(scratch, data, distance, int(count))
            case ["given", label, *paths]:
                given(scratch, label, paths)
            case _:
                sys.exit(__doc__)
