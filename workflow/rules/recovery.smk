# How well each method recovers networks that are known.

from crninfer.studies.recovery.figures import FIGURE_TABLES
from crninfer.studies.grids import GridPlan

RECOVERY = GridPlan(config["recovery"], f"{RESULTS}/batches.json")
BATCHES.update(RECOVERY.batches)


onstart:
    RECOVERY.save()


rule simulate_cells:
    """Generate the data of a batch."""
    input:
        kernels=KERNELS,
    output:
        cells=directory(f"{RESULTS}/cells/{{batch}}"),
    log:
        f"{RESULTS}/logs/simulate_cells/{{batch}}.log",
    wildcard_constraints:
        batch=r"(case-study|random)-[0-9a-f]+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        cells=lambda wildcards: BATCHES[wildcards.batch].cells,
    script:
        "../../scripts/simulate_cells.py"


rule aggregate_recovery:
    input:
        cells=expand(rules.evaluate_cells.output.cells, batch=RECOVERY.batches),
        starts=expand(rules.evaluate_cells.output.starts, batch=RECOVERY.batches),
        estimates=expand(rules.evaluate_cells.output.estimates, batch=RECOVERY.batches),
    output:
        cells=f"{RESULTS}/tables/cells.parquet",
        starts=f"{RESULTS}/tables/starts.parquet",
        estimates=f"{RESULTS}/tables/estimates.parquet",
        summary=report(
            f"{RESULTS}/tables/summary.parquet",
            caption="../report/recovery/summary.rst",
            category="Network recovery",
        ),
    log:
        f"{RESULTS}/logs/aggregate_recovery.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(20),
    params:
        wanted=RECOVERY.wanted,
        section=config["recovery"],
    script:
        "../../scripts/aggregate_recovery.py"


rule recovery_example:
    """The curves that the figures show for one cell."""
    input:
        cells=f"{RESULTS}/cells/{RECOVERY.example[0]}",
        estimates=f"{RESULTS}/scores/{RECOVERY.example[0]}/estimates.parquet",
    output:
        trajectories=f"{RESULTS}/tables/trajectories.parquet",
        penalties=f"{RESULTS}/tables/penalties.parquet",
    log:
        f"{RESULTS}/logs/recovery_example.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        cell=RECOVERY.example[1],
    script:
        "../../scripts/recovery_example.py"


for figure_name, figure_tables in FIGURE_TABLES.items():
    FIGURES.append(f"{RESULTS}/figures/{figure_name}.png")

    rule:
        name:
            f"draw_{figure_name}"
        input:
            **{table: f"{RESULTS}/tables/{table}.parquet" for table in figure_tables},
        output:
            figure=report(
                FIGURES[-1],
                caption=f"../report/recovery/{figure_name}.rst",
                category="Network recovery",
            ),
        log:
            f"{RESULTS}/logs/figures/{figure_name}.log",
        conda:
            "../../envs/crninfer.yaml"
        threads: 1
        resources:
            mem_mb=growing(4000),
            runtime=growing(10),
        params:
            name=figure_name,
        script:
            "../../scripts/recovery_figure.py"


TABLES.extend([*rules.aggregate_recovery.output, *rules.recovery_example.output])
