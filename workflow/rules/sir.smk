# The ODE fit and the physics-informed network on simulated epidemics.

SIR_CELL = f"{RESULTS}/sir/beta{{beta}}_noise{{noise}}_seed{{seed}}"
SIR_FIGURES = {"curves": "fits", "training": "training", "estimates": "errors"}


rule sir_estimate:
    """Both methods on one epidemic."""
    input:
        kernels=KERNELS,
    output:
        **{table: f"{SIR_CELL}/{table}.parquet" for table in SIR_FIGURES},
    log:
        f"{RESULTS}/logs/sir_estimate/beta{{beta}}_noise{{noise}}_seed{{seed}}.log",
    wildcard_constraints:
        beta=r"[\d.e-]+",
        noise=r"[\d.e-]+",
        seed=r"\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        steps=config["sir"]["steps"],
    script:
        "../../scripts/sir_estimate.py"


for sir_table, sir_figure in SIR_FIGURES.items():
    TABLES.append(f"{RESULTS}/tables/sir_{sir_table}.parquet")
    FIGURES.append(f"{RESULTS}/figures/sir_{sir_figure}.png")

    rule:
        name:
            f"sir_{sir_figure}"
        input:
            expand(
                f"{SIR_CELL}/{sir_table}.parquet",
                beta=config["sir"]["beta"],
                noise=config["sir"]["noise"],
                seed=config["sir"]["seeds"],
            ),
        output:
            table=TABLES[-1],
            figure=report(
                FIGURES[-1],
                caption=f"../report/sir_{sir_figure}.rst",
                category="SIR epidemics",
            ),
        log:
            f"{RESULTS}/logs/figures/sir_{sir_figure}.log",
        conda:
            "../../envs/crninfer.yaml"
        threads: 1
        resources:
            mem_mb=growing(1000),
            runtime=growing(10),
        params:
            figure=sir_figure,
        script:
            "../../scripts/sir_summary.py"
