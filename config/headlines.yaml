# The studies behind the README's figures of accuracy: make headlines
results: results/headlines
studies: [suites, laboratory, rate_laws, published, metabolism]

suites:
  cases: {study: 200, recipe: 100, small: 200, medium: 100, large: 20}

laboratory: {cases: 100}

rate_laws: {cases: 15}

# 255 constants from one run: at 5% noise, and in the source's form.
metabolism:
  shown: [rank-50]
  presets: [rank-50]
  grid: {noise: [0.05], seeds: [101, 102, 103, 104, 105], runs: [1], metabolites: 100, frames: 2880}
  source:
    seeds: [101, 102, 103, 104, 105]
    fits:
      - {method: mass-action, integrator: euler, noise: 0}
      - {method: mass-action, integrator: euler, noise: 0.01}
      - {method: mass-action, integrator: accurate, noise: 0}
      - {method: mass-action, integrator: accurate, noise: 0.01}
      - {method: neural, integrator: euler, noise: 0}
      - {method: neural, integrator: euler, noise: 0.01}
