# The graph network beside the mass-action fit, on simulated metabolisms.

NEURAL_CELL = "{preset}_{kinetics}_noise{noise}_seed{seed}"
NEURAL_TABLES = ["scores", "constants", "functions", "embeddings", "rollout"]
NEURAL_CELLS = [
    cell
    for kinetics, presets in config["neural"]["presets"].items()
    for cell in expand(
        NEURAL_CELL,
        preset=presets,
        kinetics=kinetics,
        noise=config["neural"]["noise"],
        seed=config["neural"]["seeds"],
    )
]


rule neural_fit:
    """Both methods on one network."""
    input:
        kernels=KERNELS,
    output:
        **{
            table: f"{RESULTS}/neural/{NEURAL_CELL}/{table}.parquet"
            for table in NEURAL_TABLES
        },
    log:
        f"{RESULTS}/logs/neural_fit/{NEURAL_CELL}.log",
    wildcard_constraints:
        preset=r"rank-\d+",
        kinetics="mass-action|saturating",
        noise=r"[\d.e-]+",
        seed=r"\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(15),
    params:
        metabolites=config["neural"]["metabolites"],
        runs=config["neural"]["runs"],
        frames=config["neural"]["frames"],
    script:
        "../../scripts/neural_fit.py"


for neural_table in NEURAL_TABLES:
    TABLES.append(f"{RESULTS}/tables/neural_{neural_table}.parquet")
    FIGURES.append(f"{RESULTS}/figures/neural_{neural_table}.png")

    rule:
        name:
            f"neural_{neural_table}"
        input:
            [f"{RESULTS}/neural/{cell}/{neural_table}.parquet" for cell in NEURAL_CELLS],
        output:
            table=TABLES[-1],
            figure=report(
                FIGURES[-1],
                caption=f"../report/neural_{neural_table}.rst",
                category="Graph network",
            ),
        log:
            f"{RESULTS}/logs/figures/neural_{neural_table}.log",
        conda:
            "../../envs/crninfer.yaml"
        threads: 1
        resources:
            mem_mb=growing(1000),
            runtime=growing(10),
        params:
            figure=neural_table,
        script:
            "../../scripts/neural_summary.py"
