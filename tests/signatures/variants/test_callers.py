import pytest

from oncofactor.errors import InputError
from oncofactor.io.variants.mutations import read_calls
from tests.variant_files import by_sample, write_calls

STRELKA = "DP:AU:CU:GU:TU"
CAVEMAN = "GT:FAZ:FCZ:FGZ:FTZ:RAZ:RCZ:RGZ:RTZ:PM"
# The columns, FORMAT, header and records; the mutations; and the allele fraction and depth of the first.
CALLERS = {
    "Mutect2": (
        "a b",
        "GT:AD:AF:DP",
        ["##source=Mutect2", "##normal_sample=a"],
        [
            "AS_FilterStatus=SITE 0/0:40,0:0.02:40 0/1:30,10:0.26:41",
            "T germline AS_FilterStatus=SITE 0/0:20,20:0.5:40 0/1:20,20:0.5:40",
            "G,T PASS DP=9;AS_FilterStatus=weak_evidence,strand_bias|SITE;X=1 0/0:40,0,0 0/1/2:30,2,9",
            "AS_FilterStatus=weak_evidence|SITE 0/0:40,0 0/1:30,9",
        ],
        {"s": "10T 30T 40T"},
        (0.25, 41),
    ),
    "one tumour cut out of a Mutect2 run": (
        "a",
        "GT:AD",
        ["##tumor_sample=a", "##tumor_sample=b"],
        [". 0/1:30,10", ". 0/1:40,0"],
        {"s": "10T"},
        (0.25, 40),
    ),
    "Strelka2": (
        "NORMAL TUMOR",
        STRELKA,
        [],
        [
            "QSS_NT=9;NT=ref 30:0,0:30,30:0,0:0,0 40:0,0:30,35:0,0:10,15",
            "QSS_NT=9;NT=het 30:0,0:15,15:0,0:15,15 40:0,0:20,20:0,0:20,20",
            "A,T PASS NT=ref 30:0,0:30,30:0,0:0,0 40:0,0:30,30:0,0:10,10",
        ],
        {"s": "10T 30T"},
        (0.25, 40),
    ),
    "Strelka2 indels, renamed and sorted": (
        "a b",
        "DP:TAR:TIR",
        ["##source=strelka"],
        ["CA PASS NT=ref 40:30,31:10,12 30:30,30:0,0"],
        {"a": "10A"},
        (0.25, 40),
    ),
    "Strelka2, merged": (
        "NORMAL TUMOR 2:NORMAL 2:TUMOR",
        STRELKA,
        ["##source=strelka"],
        [
            "NT=ref 30:0,0:30,30:0,0:0,0 40:0,0:30,30:0,0:10,10 .:.:.:.:. .:.:.:.:.",
            "NT=ref . . 30:0,0:29,29:0,0:1,1 40:0,0:30,30:0,0:10,10",
        ],
        {"TUMOR": "10T", "2:TUMOR": "20T"},
        (0.25, 40),
    ),
    "VarScan2": (
        "NORMAL TUMOR",
        "GT:DP:RD:AD:FREQ",
        [],
        [f"SS={status} 0/0:30:30:0:0% 0/1:40:30:10:25%" for status in (2, 0, 1, 3, 5)],
        {"s": "10T"},
        (0.25, 40),
    ),
    "VarDict": (
        "a b",
        "GT:DP:VD",
        [],
        [
            "STATUS=LikelySomatic 0/1:40:10 0/1:40:1",
            "STATUS=StrongSomatic 0/1:40:10 0/0:40:0",
            "STATUS=SampleSpecific 0/1:40:10 0/0:0:0",
            "STATUS=StrongLOH 0/0:40:0 0/1:40:20",
            "STATUS=AFDiff 1/0:40:30 0/1:40:15",
        ],
        {"a": "10T 20T"},
        (0.25, 40),
    ),
    "MuSE": (
        "TUMOR NORMAL",
        "GT:DP:AD:BQ:SS",
        [],
        [". 0/1:40:30,10:9,9:2 0/0:9:9,0:9,0:.", "T Tier4 . 0/1:9:5,4:9,9:2 0/0", ". 0/1:9:5,4:9,9:3 0/0"],
        {"s": "10T"},
        (0.25, 40),
    ),
    "SAGE": (
        "P1R P1T",
        "GT:AD",
        [],
        [". ./.:38,2 ./.:30,10", ". ./.:40,0 ./.:40,0", ". ./.:20,20 ./.:20,20"],
        {"P1T": "10T"},
        (0.25, 40),
    ),
    "SAGE with two tumours": (
        "P1R P1T P1TII",
        "GT:AD",
        ["##sageVersion=3.4"],
        [". 0/0:40,0 0/1:30,10 0/1:40,0", ". 0/0:40,0 0/1:30,10 0/1:30,10"],
        {"P1T": "10T 20T", "P1TII": "20T"},
        (0.25, 40),
    ),
    "two unrelated tumours of a caller of pairs": (
        "a b",
        "GT:AD",
        ["##sageVersion=3.4"],
        [". ./.:30,10 ./.:.", ". ./.:. ./.:30,10"],
        {"a": "10T", "b": "20T"},
        (0.25, 40),
    ),
    "CaVEMan": (
        "NORMAL TUMOUR",
        CAVEMAN,
        [],
        [". 0|0:0:9:0:0:0:9:0:0:0 0|1:0:15:0:4:0:15:0:6:2.5e-01", "T VUM . 0|0 0|1"],
        {"s": "10T"},
        (0.25, 40),
    ),
    "cgpPindel": (
        "NORMAL TUMOUR",
        "GT:PR:NR:PU:NU",
        [],
        ["CA PASS PC=I ./.:20:20:0:0 ./.:20:20:4:6", "CA F010 PC=I ./.:20:20:0:0 ./.:20:20:4:6"],
        {"s": "10A"},
        (0.25, 40),
    ),
    "Pindel": (
        "NORMAL TUMOR",
        "GT:AD",
        ["##source=pindel"],
        [f"CA PASS . 0/0:{reads}" for reads in ("50,0 0/0:45,5", "44,6 0/0:44,6", "44,6 0/0:50,0", "9,0 0/1:9,9")],
        {"s": "10A 40A"},
        (0.1, 50),
    ),
    "a structural variant among other calls": (
        "a",
        "GT:AD",
        [],
        [". 0/1:30,10", ". 0/0:39,1", "<DEL> PASS SVTYPE=DEL 0/1:9,9"],
        {"s": "10T"},
        (0.25, 40),
    ),
    "Octopus": (
        "a b",
        "GT:DP:AD:FT",
        ['##octopus=<version=0.7.4,command="octopus -I a.bam b.bam -N b --threads 4">'],
        [
            "SOMATIC 0|0|1:40:30,10:PASS 0|0:9:9,0:PASS",
            "PP=9 0|1:40:20,20:PASS .|.:0:0,0:PASS",
            "SOMATIC 0|0|1:40:30,10:SB 0|0:9:9,0:PASS",
        ],
        {"s": "10T"},
        (0.25, 40),
    ),
    "Octopus alone": (
        "a",
        "GT:HSS:AD",
        [],
        ["T,G PASS SOMATIC 1|0|2:1,0,0:10,10,20", ". 0|1|1:0,0,1:20,20"],
        {"s": "10T"},
        (0.25, 40),
    ),
    "DRAGEN alone": (
        "a",
        "GT:SQ:AF:DP",
        [],
        [f"GermlineStatus={status} 0/1:9:0.25:40" for status in ("Somatic", "Germline_DB", "Germline_Proxi")],
        {"s": "10T"},
        (0.25, 40),
    ),
    "DRAGEN with a normal": (
        "a b",
        "GT:SQ:AD",
        [],
        [". 0/0:0:40,0 0/1:9:30,10", "GermlineStatus=Germline_DB 0/0:0:40,0 0/1:9:30,10"],
        {"b": "10T 20T"},
        (0.25, 40),
    ),
    "DeepSomatic": (
        "a",
        "GT:GQ:DP:AD:VAF:PL",
        [],
        [". 1/1:9:40:30,10:0.25:9,9,0", "T GERMLINE . 0/0:9:40:20,20", "T RefCall . ./.:3:40:38,2"],
        {"s": "10T"},
        (0.25, 40),
    ),
    "FreeBayes": (
        "P1_tumor P1_normal",
        "GT:DP:RO:AO:GL",
        [],
        ["G,T . . 0/2:40:28:2,10 0/0:30:30:0,0", "T . . 0/1:40:20:20 0/1:30:15:15", "T . . 0/0:40:38:2 0/0:9:9:0"],
        {"s": "10T"},
        (0.25, 40),
    ),
    "merged pairs, each with its own normal": (
        "A_T A_N B_T B_N",
        "GT:ADF:ADR",
        ["##normal_sample=A_N", "##tumor_sample=A_T"],
        ["SS=1 0/1:15,5:15,5 0/0 0/1 0/1", ". ./. ./. 0/1 0/0"],
        {"A_T": "10T", "B_T": "20T"},
        (0.25, 40),
    ),
    "a cohort with a no-call and a failed sample": (
        "a b c",
        "GT:AD:FT",
        [],
        [". ./1:30,10:. ./.:20,1:. 0/1:9,9:LowGQ", ". 0/0:20,2 1:0,9 ."],
        {"a": "10T", "b": "20T", "c": ""},
        (0.25, 40),
    ),
}


@pytest.mark.parametrize("caller", CALLERS)
def test_each_callers_somatic_mutations(tmp_path, caller):
    samples, keys, meta, rows, expected, support = CALLERS[caller]
    calls = read_calls(write_calls(tmp_path / "s.vcf", samples, keys, rows, meta))
    assert by_sample(calls) == expected
    assert calls.loc[0, ["vaf", "depth"]].tolist() == pytest.approx(support)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("P1_normal P1_tumour1 P1_tumour2", ["P1_tumour1", "P1_tumour2"]),
        ("P1_normal P1_primary P1_met", ["P1_primary", "P1_met"]),
        ("NORMAL a b", ["a", "b"]),
        ("P1-N P1-T1 P1-T2", ["P1-T1", "P1-T2"]),
        ("N T1 T2", ["T1", "T2"]),
        ("PD1b PD1a PD1c", ["PD1a", "PD1c"]),
        ("TCGA-AB-0001-10A TCGA-AB-0001-01A TCGA-AB-0001-06A", ["TCGA-AB-0001-01A", "TCGA-AB-0001-06A"]),
    ],
)
def test_a_normal_serves_all_tumours_of_its_patient(tmp_path, samples, expected):
    calls = read_calls(write_calls(tmp_path / "s.vcf", samples, "GT", [". 0/1 0/1 0/1", ". 0/0 0/1 0/1"]))
    assert by_sample(calls) == dict.fromkeys(expected, "20T")


def test_a_normal_that_is_no_column_is_refused(tmp_path):
    paths = [write_calls(tmp_path / f"{name}.vcf", f"{name}1 {name}2", "GT", [". 0/0 0/1"]) for name in "ab"]
    assert by_sample(read_calls(paths, normals=["a1", "b1"])) == {"a": "10T", "b": "10T"}
    with pytest.raises(InputError, match=r"names 'B1', but no VCF has such a column; they have 'a1', 'a2', 'b1'"):
        read_calls(paths, normals=["a1", "B1"])


def test_unfiltered_mutect2_calls_are_refused_unless_asked_for(tmp_path):
    meta = ["##filtering_status=Warning: unfiltered Mutect 2 calls."]
    path = write_calls(tmp_path / "s.vcf", "a", "GT", ["T . . 0/1"], meta)
    with pytest.raises(InputError, match="Run FilterMutectCalls"):
        read_calls(path)
    assert by_sample(read_calls(path, keep_filtered=True)) == {"s": "10T"}


def test_allele_fraction_and_depth_go_by_each_tumour_and_allele(tmp_path):
    rows = [". 0/1:90,10 0/1:99,1", "G,T PASS . 1/2:50,3,47 0/0:9,0,0", ". 0/1:4,4 0/1"]
    path = write_calls(tmp_path / "s.vcf", "a b", "GT:AD", rows)
    assert by_sample(read_calls(path, min_vaf=0.1)) == {"a": "10T 20T 30T", "b": "30T"}
    assert by_sample(read_calls(path, min_depth=9)) == {"a": "10T 20G 20T", "b": "10T 30T"}
    with pytest.raises(InputError, match="`min_vaf` is 5"):
        read_calls(path, min_vaf=5)
    with pytest.raises(InputError, match="gives no allele fractions"):
        read_calls(write_calls(tmp_path / "s.vcf", "a", "GT", [". 0/1"]), min_vaf=0.1)
