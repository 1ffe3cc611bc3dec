$schema: https://json-schema.org/draft/2020-12/schema
description: Both SIR methods, on every combination of beta, noise and seed. It needs the `neural` extra.
type: object
additionalProperties: false
required: [beta, noise, seeds, steps]
properties:
  beta:
    description: True transmission rates, per day. The recovery rate is 0.1.
    $ref: "#/$defs/list"
    items: {type: number, exclusiveMinimum: 0.1, maximum: 2}
  noise:
    description: Relative sizes of the log-normal noise.
    $ref: "#/$defs/list"
    items: {type: number, minimum: 0, maximum: 0.5}
  seeds:
    description: Each draws the noise and the network's start.
    $ref: "#/$defs/list"
    items: {type: integer, minimum: 0}
  steps:
    description: The length of the network's first round of training.
    type: integer
    minimum: 1
$defs:
  list: {type: array, minItems: 1, uniqueItems: true}
