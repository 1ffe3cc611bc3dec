# Does the published recipe fail through its loss, its scale or its optimiser?

OPTIMISERS = config["optimisers"]


rule optimisers_trials:
    """Minimise one penalised loss with every optimiser, from the same starts."""
    input:
        kernels=KERNELS,
    output:
        cells=f"{RESULTS}/optimisers/{{penalty}}.parquet",
    log:
        f"{RESULTS}/logs/optimisers_trials/{{penalty}}.log",
    wildcard_constraints:
        penalty=r"[\w-]+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        grids={problem: OPTIMISERS[problem] for problem in ("case-study", "random")},
        starts=OPTIMISERS["starts"],
    script:
        "../../scripts/optimisers_trials.py"


rule optimisers:
    input:
        cells=expand(
            rules.optimisers_trials.output.cells, penalty=OPTIMISERS["penalties"]
        ),
    output:
        cells=f"{RESULTS}/tables/optimisers_cells.parquet",
        summary=f"{RESULTS}/tables/optimisers_summary.parquet",
        figure=report(
            f"{RESULTS}/figures/optimisers.png",
            caption="../report/optimisers.rst",
            category="Network recovery",
        ),
    log:
        f"{RESULTS}/logs/optimisers.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/optimisers_summary.py"


TABLES.extend(rules.optimisers.output[:2])
FIGURES.append(rules.optimisers.output.figure)
