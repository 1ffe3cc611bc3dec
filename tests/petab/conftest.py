"""What the tests of PEtab share."""

import pytest
import yaml

from crninfer import read_petab

from .problems import PARTS


@pytest.fixture
def written(tmp_path, sbml):
    """Writes and reads a problem. In a table, commas stand for tabs, `|` ends a row and `||` a file."""

    def write(level=(3, 2), edit=lambda content: content, **parts):
        parts, files = PARTS | parts, {}
        (tmp_path / "model.xml").write_text(sbml(parts.pop("model"), level=level))
        for kind, text in parts.items():
            for i, each in enumerate(text.split(" || ")):
                files.setdefault(f"{kind[:-1]}_files", []).append(name := f"{kind}{i}.tsv")
                (tmp_path / name).write_text(each.replace(" | ", "\n").replace(",", "\t").replace("‚", ","))
        content = {"format_version": 1, "parameter_file": files.pop("parameter_files")}
        content["problems"] = [files | {"sbml_files": ["model.xml"]}]
        (tmp_path / "problem.yaml").write_text(yaml.safe_dump(edit(content)))
        return read_petab(tmp_path / "problem.yaml", rtol=1e-11)

    return write
