rule kernels:
    """Compile the kernels into their disk cache once, before jobs fan out.

    The cache is kept apart by kind of processor. On any other kind than this job's, the first jobs compile.
    """
    output:
        stamp=f"{RESULTS}/kernels.txt",
    log:
        f"{RESULTS}/logs/kernels.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    script:
        "../../scripts/kernels.py"
