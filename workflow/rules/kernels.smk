from crninfer.studies.sources import digest_of, files_behind


rule kernels:
    """Compile the kernels into their disk cache once, before jobs fan out.

    The cache is kept apart by kind of processor. On any other kind than this job's, the first jobs compile.
    """
    output:
        stamp=KERNELS,
    log:
        f"{RESULTS}/logs/kernels.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        # Every job that waits for this rule reruns with it, so it follows only the code that they all use.
        # After an edit to another kernel, its own jobs compile it. `ancient` is no way out: Snakemake then
        # overlooks those jobs' own reasons to rerun.
        solver=lambda wildcards: digest_of(files_behind("crninfer.ode.simulate")),
    script:
        "../../scripts/kernels.py"
