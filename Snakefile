from snakemake.utils import min_version

min_version("9.0")


configfile: "config/config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/kernels.smk"
include: "workflow/rules/cells.smk"


for study, extra in PASSED_OVER.items():
    logger.warning(
        f"Passing over the study {study}: the {extra} extra is not installed."
    )

for study in STUDIES:

    include: f"workflow/rules/{study}.smk"


include: "workflow/rules/page.smk"


rule all:
    default_target: True
    input:
        TABLES,
        FIGURES,
        f"{RESULTS}/index.html",


rule tables:
    input:
        TABLES,


rule figures:
    input:
        FIGURES,
        f"{RESULTS}/index.html",


onsuccess:
    if Path(RESULTS, "index.html").exists():
        logger.info(f"The figures and what they found: {RESULTS}/index.html")


for each_rule in workflow.rules:
    follow_code(each_rule)
