# What every study shares, and the check of the configuration.

import os
import re
from importlib.util import find_spec
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import validate

from crninfer.studies.sources import command_digest, script_digest

# The extra that a study needs, and the modules that it brings.
EXTRAS = {"neural": "neural", "sir": "neural", "planning": "planning"}
MODULES = {
    "neural": ["jax", "equinox", "optax"],
    "planning": ["rdkit", "sklearn", "xgboost"],
}


def chosen_studies():
    """A study is a section NAME, with rules/NAME.smk and schemas/NAME.yaml."""
    schemas = Path(workflow.basedir, "workflow", "schemas")
    known = sorted({path.stem for path in schemas.glob("*.yaml")} - {"config"})
    present = [name for name in known if name in config]
    general = {key: value for key, value in config.items() if key not in known}
    validate(general, str(schemas / "config.yaml"))
    for name in present:
        validate(config[name], str(schemas / f"{name}.yaml"))
    wanted = general.get("studies", present)
    if missing := [name for name in wanted if name not in present]:
        raise WorkflowError(f"studies: {missing[0]!r} is not one of {present}.")
    return wanted


def lacking(studies):
    """The extra of each study that cannot run for want of it."""
    if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
        return {}  # the rules then have an environment of their own
    return {
        study: EXTRAS[study]
        for study in studies
        if study in EXTRAS and not all(map(find_spec, MODULES[EXTRAS[study]]))
    }


def follow_code(each):
    """Make the code behind a rule one of its parameters, so that an edit reruns it."""
    if any(path.startswith(f"{RESULTS}/downloads/") for path in each.output):
        return  # a hash pins these
    if each.name == "kernels":
        return  # it follows the solver alone
    if each.script:
        script = Path(str(each.basedir), each.script)
        each.set_params(lambda wildcards: script_digest(script))
    elif commands := re.findall(r"\bcrninfer (\w+)", each.shellcmd or ""):
        each.set_params(lambda wildcards: list(map(command_digest, commands)))


def reported(path):
    """What the rule that makes a figure says of it."""
    for output in (output for each in workflow.rules for output in each.output):
        if (report := output.flags.get("report")) and (match := output.match(path)):
            return {
                "path": str(path),
                "caption": os.path.relpath(str(report.caption)),
                "study": report.category,
                "wildcards": match.groupdict(),
            }
    raise WorkflowError(f"{path}: its rule must mark it with report().")


def shares(count, size):
    """The cases of each job, as FIRST-LAST. More cases leave the full shares as they were."""
    return [f"{i + 1}-{min(i + size, count)}" for i in range(0, count, size)]


def growing(amount):
    """A resource that doubles with each retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


def fitted(table):
    """An input: that table from each of a batch's methods."""
    return lambda wildcards: [
        f"{RESULTS}/fits/{wildcards.batch}/{method.name}/{table}.parquet"
        for method in BATCHES[wildcards.batch].methods
    ]


def planning_outputs(folder, table):
    """The planning study's files for one table of yields."""
    names = {
        "tables": [
            "campaigns.parquet",
            "summary.parquet",
            "costs.parquet",
            "held_out.parquet",
        ],
        "figures": ["campaigns.png", "costs.png", "regression.png"],
    }
    return [f"{RESULTS}/{folder}/planning_{table}_{name}" for name in names[folder]]


CHOSEN = chosen_studies()
PASSED_OVER = lacking(CHOSEN)
STUDIES = [study for study in CHOSEN if study not in PASSED_OVER]
RESULTS = config["results"].rstrip("/")
KERNELS = f"{RESULTS}/kernels.txt"

# Each study appends its default outputs.
TABLES = []
FIGURES = []

# The tables and figures of each page, RESULTS/NAME.html. A named target may add its own.
PAGES = {"index": (TABLES, FIGURES)}
