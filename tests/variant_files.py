"""Small genomes and variant files for tests."""

import gzip
import struct
import zlib

import numpy as np

COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"


def random_sequence(length, seed=0, letters="ACGT"):
    return "".join(np.random.default_rng(seed).choice(list(letters), length))


def write_fasta(path, contigs, *, width=60, newline="\n", index=False):
    text, entries = "", []
    for name, sequence in contigs.items():
        text += f">{name} a description{newline}"
        entries.append(f"{name}\t{len(sequence)}\t{len(text)}\t{width}\t{width + len(newline)}\n")
        text += "".join(sequence[i : i + width] + newline for i in range(0, len(sequence), width))
    path.write_bytes(text.encode())
    if index:
        path.with_name(path.name + ".fai").write_text("".join(entries))
    return path


def bgzip(data, block=700):
    """The compressed bytes and their .gzi index."""
    packed, starts = b"", []
    for start in [*range(0, len(data), block), len(data)]:
        starts.append(struct.pack("<2Q", len(packed), start))
        piece = data[start : start + block]
        body = zlib.compress(piece, wbits=-15)
        packed += b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
        packed += body + struct.pack("<2I", zlib.crc32(piece), len(piece))
    return packed, struct.pack("<Q", len(starts) - 2) + b"".join(starts[1:-1])


def two_bit(contigs, order="<"):
    head = struct.pack(f"{order}4I", 0x1A412743, 0, len(contigs), 0)
    start, body = 16 + sum(5 + len(name) for name in contigs), b""
    for name, sequence in contigs.items():
        head += bytes([len(name)]) + name.encode() + struct.pack(f"{order}I", start + len(body))
        gaps = [i for i, base in enumerate(sequence) if base == "N"]
        numbers = [len(sequence), len(gaps), *gaps, *[1] * len(gaps), 1, 0, 5, 0]
        codes = [max("TCAG".find(base), 0) for base in sequence.upper() + "T" * (-len(sequence) % 4)]
        body += struct.pack(f"{order}{len(numbers)}I", *numbers)
        body += bytes((np.reshape(codes, (-1, 4)) @ [64, 16, 4, 1]).tolist())
    return head + body


def write_vcf(path, rows, *, samples=(), meta=()):
    """Rows are (contig, position, ref, alt), then optionally FILTER, then optionally a genotype for each sample."""
    lines = ["##fileformat=VCFv4.2", *meta, "\t".join([COLUMNS, *(["FORMAT", *samples] if samples else [])])]
    for contig, position, ref, alt, *rest in rows:
        genotypes = ["GT:DP", *(f"{genotype}:30" for genotype in rest[1:])] if samples else []
        lines.append(
            "\t".join([contig, str(position), ".", ref, alt, ".", rest[0] if rest else "PASS", ".", *genotypes])
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join([*lines, ""]).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def found(catalogue, sample=None):
    """The channels of one sample that are not zero."""
    row = catalogue.iloc[0] if sample is None else catalogue.loc[sample]
    return row[row > 0].to_dict()


def dropped(counts):
    return counts.headline()["records_dropped"]


def write_lines(path, *lines):
    """Lines in which a space stands for a tab, except in those that start with ##. A ~ is an empty cell."""
    text = (line if line.startswith("##") else line.replace(" ", "\t").replace("~", "") for line in lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*text, ""]))
    return path


def write_calls(path, samples, keys, rows, meta=()):
    """A VCF with C>T at 10, 20, 30... Each row is "INFO cell cell..." or "ALT FILTER INFO cell cell..."."""
    lines = ["##fileformat=VCFv4.2", *meta, " ".join([COLUMNS, "FORMAT", *samples.split()])]
    for number, row in enumerate(rows, 1):
        fields = row.split()
        alt, passed, info, *cells = fields if len(fields) > len(samples.split()) + 1 else ["T", "PASS", *fields]
        lines.append(" ".join(["1", str(10 * number), ".", "C", alt, ".", passed, info, keys, *cells]))
    return write_lines(path, *lines)


def by_sample(calls):
    """Each sample's mutations, as "10T 20G"."""
    texts = calls["position"].astype(str) + calls["alt"].astype(str)
    return {sample: " ".join(texts[calls["sample"] == sample]) for sample in calls["sample"].cat.categories}
