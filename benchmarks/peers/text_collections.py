"""Writes the two collections that the benchmarks of text search use, from Debian's packages.

apt-get update && apt-get install dict-gcide wordnet-base
text_collections.py FOLDER
"""

import base64
import gzip
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

GCIDE_QUERIES = 2000
FEWEST_TAGGED = 5

# A query's text, and the positions of the texts that are relevant to it.
Query = tuple[str, list[int]]
Collection = tuple[list[str], list[Query]]


def dictd_number(digits: str) -> int:
    return int.from_bytes(base64.b64decode(digits.rjust(8, "A")), "big")


def wordnet_definitions() -> Iterator[tuple[str, str]]:
    for part in ("noun", "verb", "adj", "adv"):
        for line in Path(f"/usr/share/wordnet/data.{part}").read_text().splitlines():
            if not line.startswith(" "):
                head, _, gloss = line.partition(" | ")
                yield head.split()[4].replace("_", " ").lower(), gloss.split(";")[0].strip()


def gcide() -> Collection:
    content = gzip.decompress(Path("/usr/share/dictd/gcide.dict.dz").read_bytes())
    ids: dict[tuple[int, int], int] = {}
    entries_of: dict[str, set[int]] = defaultdict(set)
    for line in Path("/usr/share/dictd/gcide.index").read_text(errors="replace").splitlines():
        word, start, length = line.split("\t")
        span = (dictd_number(start), dictd_number(length))
        entries_of[word.lower()].add(ids.setdefault(span, len(ids)))
    texts = [" ".join(content[at : at + size].decode(errors="replace").split()) for at, size in ids]
    queries = [(text, sorted(entries_of[word])) for word, text in wordnet_definitions() if word in entries_of]
    return texts, random.Random(7).sample(queries, GCIDE_QUERIES)


def debtags() -> Collection:
    listing = subprocess.check_output(["apt-cache", "dumpavail"], text=True).replace("\n ", " ")
    texts: list[str] = []
    packages_of: dict[str, list[int]] = defaultdict(list)
    for entry in listing.strip().split("\n\n"):
        fields = dict(line.split(": ", 1) for line in entry.splitlines() if ": " in line)
        if "Tag" in fields:
            for tag in fields["Tag"].split(", "):
                packages_of[tag].append(len(texts))
            texts.append(fields["Description"])
    return texts, [
        (tag.replace("::", " ").replace(":", " ").replace("-", " "), packages)
        for tag, packages in sorted(packages_of.items())
        if len(packages) >= FEWEST_TAGGED
    ]


def main(folder: str) -> None:
    for make in (gcide, debtags):
        texts, queries = make()
        path = f"{folder}/{make.__name__}"
        pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), f"{path}.parquet")
        rows = [{"text": text, "relevant": relevant} for text, relevant in queries]
        pq.write_table(pa.Table.from_pylist(rows), f"{path}-queries.parquet")
        words = sum(len(text.split()) for text, _ in queries) / len(queries)
        print(f"{path}: {len(texts):,} texts, and {len(queries):,} queries of {words:.1f} words")


if __name__ == "__main__":
    main(*sys.argv[1:])
