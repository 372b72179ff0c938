"""The report on tumours, as its reader meets it."""

import re

import pytest

from oncofactor.signatures.structure.scars import score_scars
from oncofactor.signatures.structure.simulation import simulate_segments
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.simulation import simulate_exomes

pytestmark = pytest.mark.whole_product


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    result = predict_tumours({"SBS96": simulate_exomes(11), "scars": score_scars(simulate_segments())}, assay="exome")
    assert result.report().unexplained() == []
    return result.save(tmp_path_factory.mktemp("tumours") / "out") / "report.html"


def test_a_link_opens_its_own_tumour_and_no_other(visit, report):
    page = visit(report, "#tumour:T1")
    assert "Mismatch repair: deficient" in page.locator("#tumour").inner_text()
    page.get_by_role("button", name="Next").click()
    page.get_by_role("heading", name="Homologous recombination: deficient").wait_for()
    assert page.url.endswith("#tumour:T2")
    page.goto(f"{report.as_uri()}#tumour:T99")
    page.locator("#tumour").wait_for(state="hidden")


def test_a_tumour_with_only_segments_shows_no_spectrum(visit, report):
    page = visit(report, "#tumour:T12")
    assert "scar score" in page.locator("#tumour .about").inner_text()
    assert page.locator("#tumour figure:visible").count() == 0


def test_a_flagged_tumour_prints_on_one_page_with_its_name_alone(visit, report):
    page = visit(report, "#tumour:T3")
    page.emulate_media(media="print")
    text = page.locator("body").inner_text()
    assert "Flagged FFPE" in text
    assert set(re.findall(r"\bT\d+\b", text)) == {"T3"}
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1
