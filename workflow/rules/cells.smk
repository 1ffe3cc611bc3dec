# Fitting, cutoffs and evaluation for any study's cells. A study writes a batch as the directory
# RESULTS/cells/NAME, with a folder for each cell, and sets BATCHES[NAME] to a Batch.

from dataclasses import asdict

from crninfer.studies.grids import Batch, Method

BATCHES = {}


wildcard_constraints:
    batch=r"[\w.+-]+",


rule fit_cells:
    """Fit every cell of a batch with one method, such as one penalty at one strength."""
    input:
        cells=f"{RESULTS}/cells/{{batch}}",
        kernels=KERNELS,
    output:
        fits=f"{RESULTS}/fits/{{batch}}/{{method}}/fits.parquet",
        starts=f"{RESULTS}/fits/{{batch}}/{{method}}/starts.parquet",
        estimates=f"{RESULTS}/fits/{{batch}}/{{method}}/estimates.parquet",
    log:
        f"{RESULTS}/logs/fit_cells/{{batch}}/{{method}}.log",
    wildcard_constraints:
        method=r"[\w.+-]+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(120),
    params:
        method=lambda wildcards: asdict(
            BATCHES[wildcards.batch].method(wildcards.method)
        ),
    script:
        "../../scripts/fit_cells.py"


rule cut_estimates:
    """Decide which reactions each fit of a batch keeps."""
    input:
        estimates=fitted("estimates"),
    output:
        estimates=f"{RESULTS}/cutoffs/{{batch}}/{{cutoff}}.parquet",
    log:
        f"{RESULTS}/logs/cut_estimates/{{batch}}/{{cutoff}}.log",
    wildcard_constraints:
        cutoff=r"ratio|threshold-[\d.e-]+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/cut_estimates.py"


rule evaluate_cells:
    """Score the fits and their cutoffs against the truth."""
    input:
        cells=f"{RESULTS}/cells/{{batch}}",
        fits=fitted("fits"),
        starts=fitted("starts"),
        estimates=lambda wildcards: [
            f"{RESULTS}/cutoffs/{wildcards.batch}/{cutoff}.parquet"
            for cutoff in BATCHES[wildcards.batch].cutoffs
        ],
    output:
        cells=f"{RESULTS}/scores/{{batch}}/cells.parquet",
        starts=f"{RESULTS}/scores/{{batch}}/starts.parquet",
        estimates=f"{RESULTS}/scores/{{batch}}/estimates.parquet",
    log:
        f"{RESULTS}/logs/evaluate_cells/{{batch}}.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        methods=lambda wildcards: list(map(asdict, BATCHES[wildcards.batch].methods)),
    script:
        "../../scripts/evaluate_cells.py"
