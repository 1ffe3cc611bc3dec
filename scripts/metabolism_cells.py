from crninfer.studies.jobs import logged
from crninfer.studies.metabolism.decoys import write_cells
from crninfer.studies.metabolism.grid import cells_of

with logged(snakemake.log[0]):
    write_cells(cells_of(snakemake.params.presets, snakemake.params.axes), snakemake.output.cells)
