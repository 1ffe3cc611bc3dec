from pathlib import Path

import grimp
import pytest

from crninfer.studies.sources import files_behind

ROOT = Path(__file__).parents[2]


def behind(code):
    return {file.as_posix().rsplit("/crninfer/", 1)[1] for file in files_behind(code)}


def test_no_import_that_a_parser_finds_is_missed():
    graph = grimp.build_graph("crninfer", cache_dir=None)
    for module in graph.modules - {"crninfer", "crninfer.reporting.result"}:
        found = {file.removesuffix(".py").removesuffix("/__init__") for file in behind(f"import {module}")}
        for imported in graph.find_modules_directly_imported_by(module) - {"crninfer"}:
            assert imported.removeprefix("crninfer.").replace(".", "/") in found, module


@pytest.mark.parametrize(
    ("script", "followed", "ignored"),
    [
        ("fit_cells", "ode/stiff.py", "reporting/html/templates/report.html"),
        ("fit_cells", "selection/penalised/recipe.py", "studies/recovery/grid_figures.py"),
        ("recovery_figure", "studies/recovery/grid_figures.py", "studies/methods.py"),
        ("suites_cases", "selection/laws/search.py", "reporting/html/templates/report.html"),
        ("design_compare", "api/infer.py", "commands/infer.py"),
        ("page", "studies/findings/templates/page.html", "studies/methods.py"),
    ],
)
def test_a_script_follows_what_it_runs_and_no_more(script, followed, ignored):
    files = behind((ROOT / f"scripts/{script}.py").read_text())
    assert followed in files and ignored not in files


def test_a_command_follows_the_templates_and_the_shipped_models():
    files = behind("import crninfer.commands.compare")
    assert "reporting/html/templates/report.html" in files
    assert "selection/compare/models/catalysis/activation.txt" in files
