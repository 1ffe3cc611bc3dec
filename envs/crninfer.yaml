# The environment of every rule under `snakemake --sdm conda`, with the versions that `make` installs.
# Snakemake builds it from a copy in .snakemake/conda, so the paths start there.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint ../../envs/requirements.txt
      - --editable ../..[neural,petab,planning]
      - docutils
