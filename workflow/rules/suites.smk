# How often the default settings find the network, on clean data.

SUITES = config["suites"]


rule suites_cases:
    """A share of one suite."""
    input:
        kernels=KERNELS,
    output:
        cases=f"{RESULTS}/suites/{{suite}}/{{share}}.parquet",
    log:
        f"{RESULTS}/logs/suites_cases/{{suite}}/{{share}}.log",
    wildcard_constraints:
        suite=r"[a-z]+",
        share=r"\d+-\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        seed=SUITES["seed"],
    script:
        "../../scripts/suites_cases.py"


rule suites:
    input:
        cases=[
            f"{RESULTS}/suites/{suite}/{share}.parquet"
            for suite, count in SUITES["cases"].items()
            for share in shares(count, SUITES["cases_per_job"])
        ],
    output:
        cases=f"{RESULTS}/tables/suites_cases.parquet",
        summary=f"{RESULTS}/tables/suites_summary.parquet",
        figure=report(
            f"{RESULTS}/figures/suites.png",
            caption="../report/suites.rst",
            category="Default inference",
        ),
    log:
        f"{RESULTS}/logs/figures/suites.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/defaults_summary.py"


TABLES.extend([rules.suites.output.cases, rules.suites.output.summary])
FIGURES.append(rules.suites.output.figure)
