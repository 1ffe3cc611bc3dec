from crninfer.reporting.plots.style import save
from crninfer.studies.jobs import logged
from crninfer.studies.metabolism.preset_figures import Generated, activity, singular_values, stoichiometry

with logged(snakemake.log[0]):
    presets = [Generated.read(folder) for folder in snakemake.input.folders]
    for made, path in zip(presets, snakemake.output.activity):
        save(activity(made), path)
    save(stoichiometry(presets), snakemake.output.stoichiometry)
    save(singular_values(presets), snakemake.output.singular_values)
