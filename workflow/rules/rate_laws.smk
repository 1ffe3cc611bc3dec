# How well default inference predicts kinetics that are not plain mass action.

RATE_LAWS = config["rate_laws"]


rule rate_laws_cases:
    """A share of one family's cases, at one noise level."""
    input:
        kernels=KERNELS,
    output:
        cases=f"{RESULTS}/rate_laws/{{family}}_noise{{noise}}/{{share}}.parquet",
    log:
        f"{RESULTS}/logs/rate_laws_cases/{{family}}_noise{{noise}}/{{share}}.log",
    wildcard_constraints:
        family=r"[a-z]+",
        noise=r"[\d.e-]+",
        share=r"\d+-\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        seed=RATE_LAWS["seed"],
    script:
        "../../scripts/rate_laws_cases.py"


rule rate_laws:
    input:
        cases=expand(
            rules.rate_laws_cases.output.cases,
            family=RATE_LAWS["families"],
            noise=RATE_LAWS["noise"],
            share=shares(RATE_LAWS["cases"], RATE_LAWS["cases_per_job"]),
        ),
    output:
        cases=f"{RESULTS}/tables/rate_laws_cases.parquet",
        summary=f"{RESULTS}/tables/rate_laws_summary.parquet",
        figure=report(
            f"{RESULTS}/figures/rate_laws.png",
            caption="../report/rate_laws.rst",
            category="Rate laws",
        ),
    log:
        f"{RESULTS}/logs/figures/rate_laws.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/defaults_summary.py"


TABLES.extend([rules.rate_laws.output.cases, rules.rate_laws.output.summary])
FIGURES.append(rules.rate_laws.output.figure)
