# Default inference on published kinetic studies. It needs their workbooks, so it runs only by name.

from urllib.parse import quote

from crninfer.studies.defaults.catalogue import find_workbook, read_catalogue

PUBLISHED = config["published"]
CATALOGUE = read_catalogue(PUBLISHED["catalogue"])


rule published_download:
    output:
        workbook=f"{RESULTS}/downloads/published/{{study}}.xlsx",
    log:
        f"{RESULTS}/logs/published_download/{{study}}.log",
    wildcard_constraints:
        study=r"\w+",
    localrule: True
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    params:
        url=lambda wildcards: f"{PUBLISHED['url']}/{quote(CATALOGUE[wildcards.study]['file'])}",
        sha256=lambda wildcards: CATALOGUE[wildcards.study]["sha256"],
    script:
        "../../scripts/published_download.py"


rule published_study:
    """Search all of a study's runs, and then all but one in turn."""
    input:
        workbook=lambda wildcards: (
            find_workbook(
                PUBLISHED["folder"], wildcards.study, CATALOGUE[wildcards.study]
            )
            if "folder" in PUBLISHED
            else rules.published_download.output.workbook
        ),
        kernels=KERNELS,
    output:
        studies=f"{RESULTS}/published/{{study}}/studies.parquet",
        runs=f"{RESULTS}/published/{{study}}/runs.parquet",
    log:
        f"{RESULTS}/logs/published_study/{{study}}.log",
    wildcard_constraints:
        study=r"\w+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(30),
    params:
        study=lambda wildcards: CATALOGUE[wildcards.study],
    script:
        "../../scripts/published_study.py"


rule published_summary:
    input:
        studies=expand(rules.published_study.output.studies, study=CATALOGUE),
        runs=expand(rules.published_study.output.runs, study=CATALOGUE),
    output:
        studies=f"{RESULTS}/tables/published_studies.parquet",
        runs=f"{RESULTS}/tables/published_runs.parquet",
        figure=report(
            f"{RESULTS}/figures/published.png",
            caption="../report/published.rst",
            category="Published kinetic studies",
        ),
    log:
        f"{RESULTS}/logs/figures/published.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/published_summary.py"


rule published:
    input:
        page=f"{RESULTS}/published.html",


PAGES["published"] = (
    [rules.published_summary.output.studies, rules.published_summary.output.runs],
    [rules.published_summary.output.figure],
)
