from crninfer.studies.jobs import logged, read_tables, write_tables
from crninfer.studies.metabolism.decoys import score_decoys

with logged(snakemake.log[0]):
    tables = {name: read_tables(paths) for name, paths in snakemake.input.items()}
    decoys = score_decoys(tables.pop("cells"), tables.pop("estimates"))
    write_tables(tables | {"decoys": decoys}, snakemake.output)
