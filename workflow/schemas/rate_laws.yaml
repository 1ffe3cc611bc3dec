$schema: https://json-schema.org/draft/2020-12/schema
description: Default inference, on every combination of a family of kinetics and a noise level.
type: object
additionalProperties: false
required: [families, noise, cases, cases_per_job, seed]
properties:
  families:
    $ref: "#/$defs/list"
    items: {enum: [orders, saturation, chain, decay, intermediate, temperature]}
  noise:
    description: The sd of a value, as a share of its column's largest.
    $ref: "#/$defs/list"
    items: {type: number, exclusiveMinimum: 0, maximum: 0.5}
  cases: {type: integer, minimum: 1, description: Systems of each family.}
  cases_per_job: {type: integer, minimum: 1, description: The most cases that one job runs.}
  seed: {type: integer, minimum: 0, description: Another seed draws other cases.}
$defs:
  list: {type: array, minItems: 1, uniqueItems: true}
