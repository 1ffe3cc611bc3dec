# The least that still exercises every rule. .ci/workflow checks its numbers.
studies: [recovery, datasets]

recovery:
  cells_per_job: 100
  cutoffs: [ratio]
  grids:
    - cells: {problem: case-study, k1: [0.3, 1], k18: [1, 3], noise: [0.01], replicate: [1]}
      methods:
        - &published
          family: penalised
          penalty: [log-l1]
          optimiser: [bfgs]
          scale: [log]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

    # BFGS refuses a library of this size, which must show as a failed row.
    - cells: {problem: random, species: [7], runs: [4], noise: [0.01], replicate: [1]}
      methods:
        - *published
        - {family: search}
