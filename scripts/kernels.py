from crninfer import __version__
from crninfer.saving.atomic import write_file
from crninfer.studies.jobs import logged
from crninfer.studies.warm import compile_kernels

with logged(snakemake.log[0]):
    compile_kernels()
    write_file(snakemake.output.stamp, f"crninfer {__version__}\n")
