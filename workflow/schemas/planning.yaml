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
      enum: [value, random, cost-blind, price-scaled, price-subtracted, scan, greedy, cheapest-first]
    default: [value, random, cost-blind, price-scaled, price-subtracted, scan, greedy, cheapest-first]
  starts:
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: [A, B, worst-ligand, low-yield, far, empty]
    default: [A, B, worst-ligand, low-yield, far, empty]
  campaigns: {type: integer, minimum: 1, default: 3, description: Campaigns for each policy and start.}
  batches: {type: integer, minimum: 1, default: 20, description: The most batches in a campaign.}
  batch_size: {type: integer, minimum: 1, default: 5}
  budget: {type: number, minimum: 0, default: 50, description: Money a batch for scan and greedy; it carries over.}
  regression_rows: {type: integer, minimum: 5, default: 200, description: Rows on which surrogates are compared.}
  seed: {type: integer, minimum: 0, default: 1000}
  arylation: {type: string, description: A local copy of the direct-arylation table; otherwise it is downloaded.}
