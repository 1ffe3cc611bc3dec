from pathlib import Path

from crninfer.studies.jobs import logged, read_tables, write_table
from crninfer.studies.recovery.example import penalty_curves, trajectories

with logged(snakemake.log[0]):
    cell = Path(snakemake.input.cells, snakemake.params.cell)
    write_table(trajectories(cell, read_tables([snakemake.input.estimates])), snakemake.output.trajectories)
    write_table(penalty_curves(cell), snakemake.output.penalties)
