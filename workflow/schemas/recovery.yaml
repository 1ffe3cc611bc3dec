$schema: https://json-schema.org/draft/2020-12/schema
description: The comparison of methods on simulated networks.
type: object
additionalProperties: false
required: [cells_per_job, cutoffs, grids]
properties:
  cells_per_job:
    description: The most cells that one job fits.
    type: integer
    minimum: 1
  cutoffs:
    description: "`ratio`, or a fixed threshold such as `threshold-0.01`."
    $ref: "#/$defs/list"
    items: {type: string, pattern: '^(ratio|threshold-\d+(\.\d+)?(e-?\d+)?)$'}
  grids:
    description: In each, every combination of `cells` is fitted by every combination in each of `methods`.
    $ref: "#/$defs/list"
    items:
      type: object
      additionalProperties: false
      required: [cells, methods]
      properties:
        cells:
          type: object
          required: [problem]
          properties:
            problem: {enum: [case-study, random]}
          if: {properties: {problem: {const: random}}}
          then: {$ref: "#/$defs/random"}
          else: {$ref: "#/$defs/case-study"}
        methods:
          $ref: "#/$defs/list"
          items:
            type: object
            required: [family]
            properties:
              family: {enum: [penalised, sindy, search]}
            allOf:
              - if: {properties: {family: {const: penalised}}}
                then: {$ref: "#/$defs/penalised"}
              - if: {properties: {family: {const: sindy}}}
                then: {$ref: "#/$defs/sindy"}
              - if: {properties: {family: {const: search}}}
                then: {properties: {family: {}}, additionalProperties: false}

$defs:
  list: {type: array, minItems: 1, uniqueItems: true}
  positive: {$ref: "#/$defs/list", items: {type: number, exclusiveMinimum: 0}}
  counts: {$ref: "#/$defs/list", items: {type: integer, minimum: 1}}
  units: {$ref: "#/$defs/list", items: {enum: [raw, natural]}}
  case-study:
    additionalProperties: false
    required: [k1, k18, noise, replicate]
    properties:
      problem: {}
      k1: {$ref: "#/$defs/positive"}
      k18: {$ref: "#/$defs/positive"}
      noise: {$ref: "#/$defs/positive"}
      replicate: {$ref: "#/$defs/counts"}
  random:
    additionalProperties: false
    required: [species, runs, noise, replicate]
    properties:
      problem: {}
      species: {$ref: "#/$defs/list", items: {type: integer, minimum: 3, maximum: 15}}
      runs: {$ref: "#/$defs/counts"}
      noise: {$ref: "#/$defs/positive"}
      replicate: {$ref: "#/$defs/counts"}
  penalised:
    additionalProperties: false
    required: [penalty, optimiser, scale, units, strength, starts]
    properties:
      family: {}
      penalty: {$ref: "#/$defs/list", items: {enum: [l1, log-l1, approx-l0, horseshoe]}}
      optimiser: {$ref: "#/$defs/list", items: {enum: [bfgs, gauss-newton]}}
      scale: {$ref: "#/$defs/list", items: {enum: [log, linear]}}
      units: {$ref: "#/$defs/units"}
      strength: {$ref: "#/$defs/positive"}
      starts: {$ref: "#/$defs/counts"}
  sindy:
    additionalProperties: false
    required: [units, strength]
    properties:
      family: {}
      units: {$ref: "#/$defs/units"}
      strength: {$ref: "#/$defs/positive"}
