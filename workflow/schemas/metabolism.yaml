$schema: https://json-schema.org/draft/2020-12/schema
description: Simulated metabolic networks, their activity rank and their recovery.
type: object
additionalProperties: false
required: [shown, presets, rank_seeds, grid, source, decoys, penalties, starts, cutoffs]
properties:
  shown:
    description: The presets that are generated at their published size and drawn.
    $ref: "#/$defs/list"
    items: {enum: [pure, homeostatic, rank-20, rank-50, rank-70]}
  presets:
    description: The presets whose ranks are measured and whose networks are recovered.
    $ref: "#/$defs/list"
    items: {enum: [rank-20, rank-50, rank-70]}
  rank_seeds:
    description: The networks whose ranks stand beside the published ones.
    $ref: "#/$defs/seeds"
  grid:
    description: Cells that are fitted on the true graph, with the stoichiometry given and then learnt.
    $ref: "#/$defs/cells"
  source:
    description: Networks of rank-50 with duplicate and reverse reactions, as the source draws them, fitted from one run.
    type: object
    additionalProperties: false
    required: [seeds, metabolites, fits]
    properties:
      seeds: {$ref: "#/$defs/seeds"}
      metabolites: {$ref: "#/$defs/cells/properties/metabolites"}
      fits:
        $ref: "#/$defs/list"
        items:
          type: object
          additionalProperties: false
          required: [method, integrator, noise]
          properties:
            method: {description: "`neural` needs the extra of that name.", enum: [mass-action, neural]}
            integrator: {description: That makes the data. The source's is `euler`., enum: [euler, accurate]}
            noise: {type: number, minimum: 0, maximum: 0.5}
  decoys:
    description: Cells that are fitted by each penalty, on the true reactions and as many decoys.
    $ref: "#/$defs/cells"
    properties:
      noise: {items: {exclusiveMinimum: 0}}
  penalties:
    $ref: "#/$defs/list"
    items: {enum: [l1, log-l1, approx-l0, horseshoe]}
  starts:
    description: Of each penalised fit.
    type: integer
    minimum: 1
  cutoffs:
    description: "`ratio`, or a fixed threshold such as `threshold-0.001`."
    $ref: "#/$defs/list"
    items: {type: string, pattern: '^(ratio|threshold-\d+(\.\d+)?(e-?\d+)?)$'}

$defs:
  list: {type: array, minItems: 1, uniqueItems: true}
  seeds: {$ref: "#/$defs/list", items: {type: integer, minimum: 0}}
  cells:
    type: object
    additionalProperties: false
    required: [noise, seeds, runs, metabolites, frames]
    properties:
      noise:
        description: Shares of the data's overall sd.
        $ref: "#/$defs/list"
        items: {type: number, minimum: 0, maximum: 0.5}
      seeds: {$ref: "#/$defs/seeds"}
      runs:
        $ref: "#/$defs/list"
        items: {type: integer, minimum: 1, maximum: 20}
      metabolites:
        description: The reactions scale with them. Penalised fits take the weak form only above 30.
        type: integer
        minimum: 31
        maximum: 200
      frames:
        description: In all; the runs share them.
        type: integer
        minimum: 100
