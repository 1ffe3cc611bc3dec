$schema: https://json-schema.org/draft/2020-12/schema
description: Several optimisers on the loss of the published recipe. The cells are as in the recovery study.
type: object
additionalProperties: false
required: [penalties, starts, case-study, random]
properties:
  penalties:
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: [l1, log-l1, approx-l0, horseshoe]
  starts: {type: integer, minimum: 1}
  case-study:
    description: The cells on which our BFGS meets SciPy's, on both scales.
    type: object
    additionalProperties: false
    required: [k1, k18, noise, replicate]
    properties:
      k1: &amounts {type: array, minItems: 1, uniqueItems: true, items: {type: number, exclusiveMinimum: 0}}
      k18: *amounts
      noise: *amounts
      replicate: &counts {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 1}}
  random:
    description: The cells on which Gauss-Newton runs with and without its exchanges.
    type: object
    additionalProperties: false
    required: [species, runs, noise, replicate]
    properties:
      species: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 3, maximum: 15}}
      runs: *counts
      noise: *amounts
      replicate: *counts
