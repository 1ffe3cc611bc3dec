# What every study shares, and the check of the configuration.

from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.utils import validate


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
        "tables": ["campaigns.parquet", "summary.parquet", "held_out.parquet"],
        "figures": ["campaigns.png", "regression.png"],
    }
    return [f"{RESULTS}/{folder}/planning_{table}_{name}" for name in names[folder]]


STUDIES = chosen_studies()
RESULTS = config["results"].rstrip("/")
KERNELS = f"{RESULTS}/kernels.txt"

# Each study appends its default outputs.
TABLES = []
FIGURES = []
