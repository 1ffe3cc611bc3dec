rule kernels:
    """Compile the kernels into their disk cache once, before jobs fan out."""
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
    script:
        "../../scripts/kernels.py"
