"""Writes the two collections that the benchmarks of text search use, from Debian's packages.

apt-get update && apt-get install dict-gcide wordnet-base
text_collections.py FOLDER
"""

import base64
import email
import gzip
import random
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

GCIDE_QUERIES = 2000
FEWEST_TAGGED = 5
# A line of WordNet's data: its first word, and its gloss as far as the examples.
SYNSET = re.compile(r"^\d{8} \S+ \S+ \S+ (\S+) .*? \| ([^;\n]*)", re.MULTILINE)

# A query's text, and the positions of the texts that are relevant to it.
Query = tuple[str, list[int]]
Collection = tuple[list[str], list[Query]]


def dictd_number(digits: str) -> int:
    return int.from_bytes(base64.b64decode(digits.rjust(8, "A")), "big")


def wordnet_definitions() -> Iterator[tuple[str, str]]:
    for name in ("data.noun", "data.verb", "data.adj", "data.adv"):
        for word, definition in SYNSET.findall(Path("/usr/share/wordnet", name).read_text()):
            yield word.replace("_", " ").lower(), definition.strip()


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
    available = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, text=True, check=True).stdout
    # A package's record has the form of a mail's headers.
    records = map(email.message_from_string, available.split("\n\n"))
    tagged = [record for record in records if "Tag" in record]
    packages_of: dict[str, list[int]] = defaultdict(list)
    for position, record in enumerate(tagged):
        for tag in record["Tag"].split(","):
            packages_of[tag.strip()].append(position)
    texts = [record["Description"] for record in tagged]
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
