$schema: https://json-schema.org/draft/2020-12/schema
description: The graph network and the mass-action fit, on each preset, noise and seed. It needs the `neural` extra.
type: object
additionalProperties: false
required: [presets, noise, seeds, metabolites, runs, frames]
properties:
  presets:
    description: For each true rate law, the presets to simulate with it.
    type: object
    minProperties: 1
    propertyNames: {enum: [mass-action, saturating]}
    additionalProperties:
      $ref: "#/$defs/list"
      items: {enum: [rank-20, rank-50, rank-70]}
  noise:
    description: Gaussian noise, as shares of the data's standard deviation.
    $ref: "#/$defs/list"
    items: {type: number, minimum: 0, maximum: 0.5}
  seeds:
    description: Each draws a network, its data and the first weights. Figures show the least.
    $ref: "#/$defs/list"
    items: {type: integer, minimum: 0}
  metabolites:
    description: The size of each network; the presets have 100. Reactions follow in proportion.
    type: integer
    minimum: 16
    maximum: 1000
  runs:
    description: Runs in each data set, each from its own initial values.
    type: integer
    minimum: 1
  frames:
    description: Frames in each run, 0.1 apart.
    type: integer
    minimum: 30
$defs:
  list: {type: array, minItems: 1, uniqueItems: true}
