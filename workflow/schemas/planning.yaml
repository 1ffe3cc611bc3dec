$schema: https://json-schema.org/draft/2020-12/schema
description: Replayed campaigns for the best yield.
type: object
additionalProperties: false
properties:
  policies:
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: &policies
        [value, random, cost-blind, price-scaled, price-subtracted, price-subtracted-ei, scan, greedy, cheapest-first]
    default: *policies
  starts:
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: &starts [A, B, worst-ligand, low-yield, far, empty]
    default: *starts
  cost_models:
    description: Further replays of every policy, under other costs than the price list.
    type: array
    minItems: 1
    items:
      type: object
      additionalProperties: false
      required: [costs, starts, budget]
      properties:
        costs: {enum: [shuffled, fixed, similarity]}
        starts: {type: array, minItems: 1, uniqueItems: true, items: {enum: *starts}}
        budget: {type: number, minimum: 0, description: Money a batch for scan and greedy.}
    default:
      - {costs: fixed, starts: [low-yield], budget: 2}
      - {costs: similarity, starts: [A], budget: 0.25}
  campaigns: {type: integer, minimum: 1, default: 3, description: Campaigns for each policy and start.}
  batches: {type: integer, minimum: 1, default: 20, description: The most batches in a campaign.}
  batch_size: {type: integer, minimum: 1, default: 5}
  budget: {type: number, minimum: 0, default: 50, description: Money a batch for scan and greedy; it carries over.}
  regression_rows: {type: integer, minimum: 5, default: 200, description: Rows on which surrogates are compared.}
  seed: {type: integer, minimum: 0, default: 1000}
  arylation: {type: string, description: A local copy of the direct-arylation table; otherwise it is downloaded.}
