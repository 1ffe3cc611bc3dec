$schema: https://json-schema.org/draft/2020-12/schema
description: Default inference and fitting, on every combination of flaw and size.
type: object
additionalProperties: false
required: [flaws, sizes, cases, cases_per_job, seed]
properties:
  flaws:
    $ref: "#/$defs/list"
    items: {enum: [none, weighing, speed, delay, calibration, aliquot, baseline, outliers, all]}
  sizes:
    description: Multiples of each flaw's usual size.
    $ref: "#/$defs/list"
    items: {type: number, exclusiveMinimum: 0, maximum: 10}
  cases: {type: integer, minimum: 1, description: Networks; every combination has the same ones.}
  cases_per_job: {type: integer, minimum: 1, description: The most cases that one job runs.}
  seed: {type: integer, minimum: 0, description: Another seed draws other cases.}
$defs:
  list: {type: array, minItems: 1, uniqueItems: true}
