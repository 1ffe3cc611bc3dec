# One page of figures, with the captions and categories that their rules give to `report`.


rule page:
    input:
        tables=lambda wildcards: PAGES[wildcards.page][0],
        figures=lambda wildcards: PAGES[wildcards.page][1],
        captions=lambda wildcards: [
            reported(path)["caption"] for path in PAGES[wildcards.page][1]
        ],
    output:
        page=f"{RESULTS}/{{page}}.html",
    log:
        f"{RESULTS}/logs/page/{{page}}.log",
    wildcard_constraints:
        page="|".join(PAGES),
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(10),
    params:
        figures=lambda wildcards: list(map(reported, PAGES[wildcards.page][1])),
        passed_over=PASSED_OVER,
    script:
        "../../scripts/page.py"
