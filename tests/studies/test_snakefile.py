"""The check of the configuration. .ci/workflow runs the rules themselves."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("studies:", "study:", "'study' was unexpected"),
        ("[recovery,", "[recovry,", "'recovry' is not one of"),
        ("starts: [15]", "starts: [15]\n          tolerance: [1]", "'tolerance' was unexpected"),
    ],
)
def test_a_mistake_stops_the_run_before_it_starts(tmp_path, old, new, message):
    (tmp_path / "bad.yaml").write_text((ROOT / "config/tiny.yaml").read_text().replace(old, new))
    options = ["--dry-run", "--configfile", tmp_path / "bad.yaml", "--config", f"results={tmp_path}/out"]
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", *options], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 1 and message in done.stdout + done.stderr


def test_a_study_without_its_extra_is_passed_over_and_the_page_says_so(tmp_path):
    without_jax = "import sys; sys.modules['jax'] = None; from snakemake.cli import main; main()"
    options = ["--cores", "1", "--config", f"results={tmp_path}", "studies=[sir, neural]"]
    done = subprocess.run(
        [sys.executable, "-c", without_jax, *options], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    for study in ("sir", "neural"):
        assert f"Passing over the study {study}: the neural extra" in done.stdout + done.stderr
        assert f"<code>{study}</code> was passed over" in page
