# Does a designed run settle the mechanism more often than a random one?


rule design_compare:
    input:
        kernels=KERNELS,
    output:
        table=f"{RESULTS}/tables/design.parquet",
        outcome=report(
            f"{RESULTS}/figures/design_outcome.png",
            caption="../report/design_outcome.rst",
            category="The next kinetic run",
        ),
        rivals=report(
            f"{RESULTS}/figures/design_rivals.png",
            caption="../report/design_rivals.rst",
            category="The next kinetic run",
        ),
    log:
        f"{RESULTS}/logs/design_compare.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        section=config["design"],
    script:
        "../../scripts/design_compare.py"


TABLES.append(rules.design_compare.output.table)
FIGURES.extend(rules.design_compare.output[1:])
