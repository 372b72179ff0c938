"""A small genome and variant calls on it, for the demo."""

from pathlib import Path

import numpy as np

_LENGTH = 60_000
_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tNORMAL\tTUMOR\n"
_TRANSITION = dict(zip("ACGT", "GTAC", strict=True))


def write_simulated_calls(folder: Path, seed: int = 0) -> None:
    """Write genome.fa and, in calls/, the substitutions and the indels of three tumours with their normals."""
    random = np.random.default_rng(seed)
    sequence = "".join(random.choice(list("ACGT"), _LENGTH))
    lines = (sequence[start : start + 60] for start in range(0, _LENGTH, 60))
    (folder / "calls").mkdir(parents=True, exist_ok=True)
    (folder / "genome.fa").write_text("\n".join([">chr1", *lines, ""]), "utf-8")
    for tumour in (1, 2, 3):
        for kind, size in (("snvs", 300 * tumour), ("indels", 40 * tumour)):
            places = np.sort(random.choice(np.arange(20, _LENGTH - 20), size, replace=False))
            records = (_record(sequence, int(place), kind == "indels", random) for place in places)
            (folder / "calls" / f"P{tumour}.{kind}.vcf").write_text(_HEADER + "".join(records), "utf-8")


def _record(sequence: str, place: int, is_indel: bool, random: np.random.Generator) -> str:
    """Mostly transitions. A tenth fail a filter, and a tenth are germline."""
    ref = sequence[place]
    if is_indel:
        ref, alt = (sequence[place : place + 1 + random.geometric(0.6)], ref)[:: random.choice([1, -1])]
    else:
        alt = _TRANSITION[ref] if random.random() < 0.6 else random.choice([base for base in "ACGT" if base != ref])
    passed = "weak_evidence" if random.random() < 0.1 else "PASS"
    normal = "0/1:20,20" if random.random() < 0.1 else "0/0:40,0"
    reads = random.integers(2, 30)
    return f"chr1\t{place + 1}\t.\t{ref}\t{alt}\t.\t{passed}\t.\tGT:AD\t{normal}\t0/1:{60 - reads},{reads}\n"
