# Replayed campaigns: how much money each policy needs to find the best yield.

PLANNING = config["planning"]
ARYLATION = PLANNING.get("arylation", f"{RESULTS}/downloads/direct_arylation.csv")


TABLES += planning_outputs("tables", "simulated")
TABLES.append(f"{RESULTS}/tables/planning_homologues.parquet")
FIGURES += planning_outputs("figures", "simulated")


rule arylation:
    """The same study on the published direct-arylation table."""
    input:
        tables=planning_outputs("tables", "arylation"),
        figures=planning_outputs("figures", "arylation"),


rule planning_download:
    output:
        table=f"{RESULTS}/downloads/direct_arylation.csv",
    log:
        f"{RESULTS}/logs/planning_download.log",
    localrule: True
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    script:
        "../../scripts/planning_download.py"


rule planning_campaigns:
    """Replay every policy from every start and under every cost, and cross-validate every surrogate."""
    input:
        unpack(
            lambda wildcards: (
                {"table": ARYLATION}
                if wildcards.yields == "arylation"
                else {"kernels": KERNELS}
            )
        ),
    output:
        histories=f"{RESULTS}/tables/planning_{{yields}}_campaigns.parquet",
        summary=f"{RESULTS}/tables/planning_{{yields}}_summary.parquet",
        costs=f"{RESULTS}/tables/planning_{{yields}}_costs.parquet",
        held_out=f"{RESULTS}/tables/planning_{{yields}}_held_out.parquet",
    log:
        f"{RESULTS}/logs/planning_campaigns/{{yields}}.log",
    wildcard_constraints:
        yields="simulated|arylation",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        settings={key: PLANNING[key] for key in PLANNING if key != "arylation"},
    script:
        "../../scripts/planning_campaigns.py"


rule planning_figures:
    input:
        histories=rules.planning_campaigns.output.histories,
        costs=rules.planning_campaigns.output.costs,
        held_out=rules.planning_campaigns.output.held_out,
    output:
        campaigns=report(
            f"{RESULTS}/figures/planning_{{yields}}_campaigns.png",
            caption="../report/planning_campaigns.rst",
            category="Choosing experiments",
        ),
        costs=report(
            f"{RESULTS}/figures/planning_{{yields}}_costs.png",
            caption="../report/planning_costs.rst",
            category="Choosing experiments",
        ),
        regression=report(
            f"{RESULTS}/figures/planning_{{yields}}_regression.png",
            caption="../report/planning_regression.rst",
            category="Choosing experiments",
        ),
    log:
        f"{RESULTS}/logs/planning_figures/{{yields}}.log",
    wildcard_constraints:
        yields="simulated|arylation",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/planning_figures.py"


rule planning_homologues:
    """Price and predict alcohols that differ only in the length of their chain."""
    output:
        table=f"{RESULTS}/tables/planning_homologues.parquet",
    log:
        f"{RESULTS}/logs/planning_homologues.log",
    conda:
        "../../envs/crninfer.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    script:
        "../../scripts/planning_homologues.py"
