# What a laboratory's ordinary errors do to default inference and to a fit's intervals.

LABORATORY = config["laboratory"]


rule laboratory_cases:
    """A share of the cases, with one error at one size."""
    input:
        kernels=KERNELS,
    output:
        cases=f"{RESULTS}/laboratory/{{flaw}}_x{{size}}/{{share}}.parquet",
    log:
        f"{RESULTS}/logs/laboratory_cases/{{flaw}}_x{{size}}/{{share}}.log",
    wildcard_constraints:
        flaw=r"[a-z]+",
        size=r"[\d.e-]+",
        share=r"\d+-\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        seed=LABORATORY["seed"],
    script:
        "../../scripts/laboratory_cases.py"


rule laboratory:
    input:
        cases=expand(
            rules.laboratory_cases.output.cases,
            flaw=LABORATORY["flaws"],
            size=LABORATORY["sizes"],
            share=shares(LABORATORY["cases"], LABORATORY["cases_per_job"]),
        ),
    output:
        cases=f"{RESULTS}/tables/laboratory_cases.parquet",
        summary=f"{RESULTS}/tables/laboratory_summary.parquet",
        figure=report(
            f"{RESULTS}/figures/laboratory.png",
            caption="../report/laboratory.rst",
            category="A laboratory's errors",
        ),
    log:
        f"{RESULTS}/logs/figures/laboratory.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/defaults_summary.py"


TABLES.extend([rules.laboratory.output.cases, rules.laboratory.output.summary])
FIGURES.append(rules.laboratory.output.figure)
