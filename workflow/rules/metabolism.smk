# Simulated metabolic networks: their activity, and how much of them the data give back.

from crninfer.studies.grids import Batch, Method

METABOLISM = config["metabolism"]
METABOLIC_TABLES = {
    name: f"{RESULTS}/tables/metabolism_{name}.parquet"
    for name in ("grid", "constants", "ranks", "decoys", "source")
}
BATCHES["metabolism"] = Batch(
    [
        Method(
            "penalised", penalty, "gauss-newton", "log", "raw", 1, METABOLISM["starts"]
        )
        for penalty in METABOLISM["penalties"]
    ],
    METABOLISM["cutoffs"],
)
METABOLIC_FIGURES = {
    name: report(
        f"{RESULTS}/figures/metabolism_{name}.png",
        caption=f"../report/metabolism_{'activity' if name in METABOLISM['shown'] else name}.rst",
        category="Metabolic networks",
    )
    for name in (
        *METABOLISM["shown"],
        "stoichiometry",
        "singular_values",
        *METABOLIC_TABLES,
    )
}


rule metabolism_generate:
    """One preset at its published size, through the command line."""
    input:
        kernels=KERNELS,
    output:
        folder=directory(f"{RESULTS}/metabolism/presets/{{preset}}"),
    log:
        f"{RESULTS}/logs/metabolism_generate/{{preset}}.log",
    wildcard_constraints:
        preset=r"[\w-]+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    shell:
        "crninfer generate {wildcards.preset} --out {output.folder:q} > {log:q} 2>&1"


rule metabolism_presets:
    """Draw what the generator made."""
    input:
        folders=expand(
            rules.metabolism_generate.output.folder, preset=METABOLISM["shown"]
        ),
    output:
        activity=[METABOLIC_FIGURES[name] for name in METABOLISM["shown"]],
        stoichiometry=METABOLIC_FIGURES["stoichiometry"],
        singular_values=METABOLIC_FIGURES["singular_values"],
    log:
        f"{RESULTS}/logs/figures/metabolism_presets.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/metabolism_presets.py"


rule metabolism_ranks:
    """The activity rank under both integrators."""
    input:
        kernels=KERNELS,
    output:
        table=METABOLIC_TABLES["ranks"],
    log:
        f"{RESULTS}/logs/metabolism_ranks.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        presets=METABOLISM["presets"],
        seeds=METABOLISM["rank_seeds"],
    script:
        "../../scripts/metabolism_ranks.py"


rule metabolism_recover:
    """Fit one network at every noise level, with its stoichiometry given and then learnt."""
    input:
        kernels=KERNELS,
    output:
        grid=f"{RESULTS}/metabolism/grid/{{preset}}_seed{{seed}}/grid.parquet",
        constants=f"{RESULTS}/metabolism/grid/{{preset}}_seed{{seed}}/constants.parquet",
    log:
        f"{RESULTS}/logs/metabolism_recover/{{preset}}_seed{{seed}}.log",
    wildcard_constraints:
        preset=r"rank-\d+",
        seed=r"\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
    params:
        axes=lambda wildcards: METABOLISM["grid"] | {"seeds": [int(wildcards.seed)]},
    script:
        "../../scripts/metabolism_recover.py"


rule metabolism_source:
    """Fit one network in its source's form, with duplicate and reverse reactions."""
    input:
        kernels=KERNELS,
    output:
        source=f"{RESULTS}/metabolism/source/seed{{seed}}.parquet",
    log:
        f"{RESULTS}/logs/metabolism_source/seed{{seed}}.log",
    wildcard_constraints:
        seed=r"\d+",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
    params:
        fits=METABOLISM["source"]["fits"],
        metabolites=METABOLISM["source"]["metabolites"],
    script:
        "../../scripts/metabolism_source.py"


rule metabolism_cells:
    """The batch that goes through fit_cells, cut_estimates and evaluate_cells."""
    input:
        kernels=KERNELS,
    output:
        cells=directory(f"{RESULTS}/cells/metabolism"),
    log:
        f"{RESULTS}/logs/metabolism_cells.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        presets=METABOLISM["presets"],
        axes=METABOLISM["decoys"],
    script:
        "../../scripts/metabolism_cells.py"


rule aggregate_metabolism:
    input:
        **{
            name: expand(
                path, preset=METABOLISM["presets"], seed=METABOLISM["grid"]["seeds"]
            )
            for name, path in rules.metabolism_recover.output.items()
        },
        source=expand(
            rules.metabolism_source.output.source, seed=METABOLISM["source"]["seeds"]
        ),
        cells=expand(rules.evaluate_cells.output.cells, batch="metabolism"),
        estimates=expand(rules.evaluate_cells.output.estimates, batch="metabolism"),
    output:
        **{
            name: METABOLIC_TABLES[name]
            for name in ("grid", "constants", "decoys", "source")
        },
    log:
        f"{RESULTS}/logs/aggregate_metabolism.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/metabolism_aggregate.py"


rule metabolism_figures:
    """A figure for each table."""
    input:
        **METABOLIC_TABLES,
    output:
        **{name: METABOLIC_FIGURES[name] for name in METABOLIC_TABLES},
    log:
        f"{RESULTS}/logs/figures/metabolism_figures.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/metabolism_figures.py"


TABLES.extend(METABOLIC_TABLES.values())
FIGURES.extend([*rules.metabolism_presets.output, *rules.metabolism_figures.output])
