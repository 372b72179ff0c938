import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.errors import InputError
from oncofactor.signatures.channels import (
    CHANNEL_SETS,
    DBS78,
    ID83,
    SBS96,
    channel_set,
    check_catalogue,
    mutation_type_table,
    recognise,
)
from oncofactor.signatures.spellings import reverse_complement


def catalogue(channels=SBS96):
    return pd.DataFrame(np.arange(2.0 * len(channels)).reshape(2, -1), ["a", "b"], list(channels))


@pytest.mark.parametrize("kind", CHANNEL_SETS)
def test_row_order_is_sigprofilers(data, kind):
    structural = {"CN48": "cn/pcawg_3samples.expected_cn48.tsv", "SV32": "sv/delly.expected_sv32.tsv"}
    small = f"signatures/variants/chr22/expected_{kind.lower()}.tsv"
    expected = pd.read_csv(data / (f"tumours/examples/{structural[kind]}" if kind in structural else small), sep="\t")
    table = mutation_type_table(catalogue(CHANNEL_SETS[kind]))
    assert list(table.columns) == ["MutationType", "a", "b"]
    assert list(table["MutationType"]) == list(expected["MutationType"])


@pytest.mark.parametrize(
    "spelling",
    [
        "{l}[{r}>{a}]{t}",
        "{l}.{r}.{a}.{t}",
        "{l}({r}>{a}){t}",
        "{r}>{a}:{l}{r}{t}",
        "{l}{r}{t}_{r}>{a}",
        "{l}{r}{t}>{l}{a}{t}",
        "{l}{r}{t}>{a}",
        "{r}{a} {l}.{t}",
        "{l}{r}{t}{a}",
        "{r}{a}{l}{t}",
    ],
)
@pytest.mark.parametrize("other_strand", [False, True])
def test_substitutions_are_aligned_by_name(spelling, other_strand):
    def spell(name):
        bases = name[0], name[2], name[4], name[6]
        if other_strand:
            bases = map(reverse_complement, (name[6], name[2], name[4], name[0]))
        return spelling.format(**dict(zip("lrat", bases, strict=True))).lower()

    shuffled = catalogue().rename(columns=spell).sample(frac=1, axis=1, random_state=0)
    assert check_catalogue(shuffled).equals(catalogue())
    assert check_catalogue(shuffled.T, SBS96).equals(catalogue())


@pytest.mark.parametrize(
    ("channels", "spell"),
    [
        (DBS78, lambda name: name.replace(">", "_")),
        (DBS78, lambda name: name.replace(">", "")),
        (DBS78, lambda name: ">".join(map(reverse_complement, name.split(">")))),
        (ID83, lambda name: "X" + name.replace(":", ".")),
    ],
)
def test_doublets_and_indels_are_aligned_by_name(channels, spell):
    assert check_catalogue(catalogue(channels).rename(columns=spell).iloc[:, ::-1]).equals(catalogue(channels))


def test_finer_channels_are_kept_or_collapsed():
    stranded = pd.concat([catalogue().add_prefix(f"{strand}:") for strand in "TUN"], axis=1)
    assert check_catalogue(stranded).shape == (2, 288)
    assert channel_set(stranded.columns) is None
    assert check_catalogue(stranded, SBS96).equals(3 * catalogue())
    with pytest.raises(InputError, match=r"U:A\[C>G\]T"):
        check_catalogue(stranded.drop(columns="U:A[C>G]T"), SBS96)


def test_other_channels_pass_through_by_name():
    custom = catalogue(["loss", "gain", "1:Del:C:0"])
    assert check_catalogue(custom).equals(custom)
    assert check_catalogue(custom.T, ["gain", "loss"]).equals(custom[["gain", "loss"]])


def test_the_written_layout_is_accepted_back():
    assert check_catalogue(mutation_type_table(catalogue())).equals(catalogue())


@pytest.mark.parametrize("channels", [None, SBS96])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="T[C>A]T"), r"lacks the channel 'T\[C>A\]T'"),
        (lambda table: table.iloc[:, :30], "lacks the channels"),
        (lambda table: table.assign(**{"A[G>T]A": 1}), r"T\[C>A\]T 2 times"),
        (lambda table: table.replace(1, -1), r"-1.0 for a in channel A\[C>A\]C"),
        (lambda table: table.replace(1, np.nan), "no value for a"),
        (lambda table: table.replace(1, np.inf), "inf for a"),
        (lambda table: table.astype(str).replace("1.0", "many"), "'many' is not a number"),
        (lambda table: table.set_axis(["a", "a"]), "'a' more than once"),
        (lambda table: table / table.sum(axis=1).to_numpy()[:, None], "frequencies"),
        (lambda table: table.iloc[:0], "no samples"),
    ],
)
def test_faults_are_named(change, message, channels):
    with pytest.raises(InputError, match=message):
        check_catalogue(change(catalogue()), channels, counts=True)


def test_another_kind_of_mutation_is_refused():
    with pytest.raises(InputError, match="same kind of mutation"):
        check_catalogue(catalogue(ID83), SBS96)


@given(st.lists(st.text("ACGT[]>:._ 15DelIns+RM\n", max_size=12), max_size=50))
def test_any_label_is_a_standard_channel_or_none(labels):
    assert all(channel is None or channel.standard in SBS96 + DBS78 + ID83 for channel in recognise(labels))


@pytest.mark.parametrize("kind", ["CN48", "SV32"])
@pytest.mark.parametrize(
    "spell",
    [
        str.upper,
        lambda name: re.sub(r"^(?=\d)", "X", re.sub(r"\W", ".", name)),  # R's make.names
        lambda name: name.replace("_", ":").replace("non-", "un").replace("tds", "dup").replace("homdel", "HD"),
        lambda name: name.replace("1Mb-10Mb", "1-10Mb").replace("10Mb-40Mb", "10-40Mb").replace("trans", "tra"),
    ],
)
def test_other_spellings_of_structural_channels(kind, spell):
    table = catalogue(CHANNEL_SETS[kind])
    assert check_catalogue(table.rename(columns=spell).iloc[:, ::-1]).equals(table.astype(float))
