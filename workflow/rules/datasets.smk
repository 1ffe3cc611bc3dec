# The user's data sets, each through the command line.

import shlex

from crninfer.errors import InputError
from crninfer.reporting.names import FIGURE_FILES
from crninfer.studies.datasets import read_analyses

try:
    ANALYSES = read_analyses(config["datasets"]["table"], RESULTS)
except InputError as error:
    raise WorkflowError(str(error)) from None


rule simulate_example:
    """The data of the example in config/datasets.tsv."""
    input:
        network=Path(workflow.basedir, "examples", "dimerisation.txt"),
        kernels=KERNELS,
    output:
        data=f"{RESULTS}/examples/dimerisation.csv",
    log:
        f"{RESULTS}/logs/simulate_example.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    shell:
        "crninfer simulate {input.network:q} --initial 'A=1,*=0' --times 0:20:81"
        " --noise 0.005 --out {output.data:q} > {log:q} 2>&1"


rule petab_starts:
    """One share of a PEtab problem's starts."""
    input:
        files=lambda wildcards: ANALYSES[wildcards.dataset].inputs,
        kernels=KERNELS,
    output:
        ends=f"{RESULTS}/starts/{{dataset}}/{{part}}-of-{{parts}}.csv",
    log:
        f"{RESULTS}/logs/petab_starts/{{dataset}}/{{part}}-of-{{parts}}.log",
    wildcard_constraints:
        dataset=r"[\w.-]+",
        part=r"\d+",
        parts=r"\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 2
    resources:
        mem_mb=growing(2000),
        runtime=growing(120),
    params:
        arguments=lambda wildcards: shlex.join(
            ANALYSES[wildcards.dataset].arguments[1:]
        ),
        digests=lambda wildcards: ANALYSES[wildcards.dataset].digests,
    shell:
        "crninfer starts {params.arguments} --part {wildcards.part}/{wildcards.parts}"
        " --workers {threads} --out {output.ends:q} > {log:q} 2>&1"


rule analyse_dataset:
    input:
        ends=lambda wildcards: expand(
            rules.petab_starts.output.ends,
            dataset=wildcards.dataset,
            part=range(1, ANALYSES[wildcards.dataset].jobs + 1),
            parts=ANALYSES[wildcards.dataset].jobs,
        ),
        files=lambda wildcards: ANALYSES[wildcards.dataset].inputs,
        kernels=KERNELS,
    output:
        result=f"{RESULTS}/datasets/{{dataset}}/result.json",
        figure=report(
            f"{RESULTS}/datasets/{{dataset}}/fit.png",
            caption="../report/dataset.rst",
            category="Data sets",
            labels={"data set": "{dataset}"},
        ),
        others=expand(
            f"{RESULTS}/datasets/{{{{dataset}}}}/{{file}}",
            file=["reactions.csv", "report.html"],
        ),
    log:
        f"{RESULTS}/logs/analyse_dataset/{{dataset}}.log",
    wildcard_constraints:
        dataset=r"[\w.-]+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 2
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    params:
        # Snakemake's own quoting would drop an empty argument.
        arguments=lambda wildcards: shlex.join(ANALYSES[wildcards.dataset].arguments),
        digests=lambda wildcards: ANALYSES[wildcards.dataset].digests,
        # Only some results have these. They are cleared with the outputs, so that no stale one remains.
        optional=[
            f"{RESULTS}/datasets/{{dataset}}/{file}"
            for file in (
                "model.txt",
                "model.xml",
                "fitted_parameters.tsv",
                *FIGURE_FILES,
            )
        ],
        ends=lambda wildcards, input: [f"--ends={path}" for path in input.ends],
        folder=subpath(output.result, parent=True),
    shell:
        "rm -f {params.optional:q};"
        " crninfer {params.arguments} {params.ends:q} --workers {threads}"
        " --out {params.folder:q} > {log:q} 2>&1"


rule aggregate_datasets:
    input:
        results=expand(rules.analyse_dataset.output.result, dataset=ANALYSES),
    output:
        table=f"{RESULTS}/tables/datasets.parquet",
    log:
        f"{RESULTS}/logs/aggregate_datasets.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/aggregate_datasets.py"


TABLES.extend(rules.aggregate_datasets.output)
FIGURES.extend(expand(rules.analyse_dataset.output.figure, dataset=ANALYSES))
