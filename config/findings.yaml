# The grid behind docs/findings.md: snakemake --cores all --configfile config/findings.yaml
results: results/findings
studies: [recovery, optimisers]

recovery:
  cells_per_job: 100
  cutoffs: [ratio, threshold-0.01]
  grids:
    # Every penalty on the published case study.
    - cells:
        problem: case-study
        k1: [0.1, 0.3, 1, 3, 10]
        k18: [0.1, 0.3, 1, 3, 10]
        noise: [0.01]
        replicate: [1]
      methods:
        - family: penalised
          penalty: [l1, log-l1, approx-l0, horseshoe]
          optimiser: [bfgs]
          scale: [log, linear]
          units: [raw]
          strength: [1]
          starts: [15]
        - family: penalised
          penalty: [l1, log-l1, approx-l0, horseshoe]
          optimiser: [gauss-newton]
          scale: [log]
          units: [raw]
          strength: [0.1, 1, 10]
          starts: [15]
        - {family: sindy, units: [raw], strength: [0.1, 1, 10]}
        - {family: search}

    # Other noise levels.
    - cells:
        problem: case-study
        k1: [0.1, 0.3, 1, 3, 10]
        k18: [0.1, 0.3, 1, 3, 10]
        noise: [0.003, 0.03, 0.1]
        replicate: [1]
      methods:
        - family: penalised
          penalty: [log-l1]
          optimiser: [bfgs]
          scale: [log]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

    # Random networks by size.
    - cells:
        problem: random
        species: [3, 4, 5, 6]
        runs: [3]
        noise: [0.02]
        replicate: [1, 2, 3, 4, 5, 6]
      methods:
        - family: penalised
          penalty: [log-l1]
          optimiser: [gauss-newton]
          scale: [log]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

optimisers:
  starts: 15
  case-study: {k1: [0.1, 0.3, 1, 3, 10], k18: [0.1, 0.3, 1, 3, 10]}
  random: {species: [3, 4, 5, 6], replicate: [1, 2, 3, 4, 5, 6]}
