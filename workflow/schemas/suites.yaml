$schema: https://json-schema.org/draft/2020-12/schema
description: Default inference on clean data.
type: object
additionalProperties: false
required: [cases, cases_per_job, seed]
properties:
  cases:
    description: How many cases of each suite; 0 leaves it out.
    type: object
    propertyNames: {enum: [study, recipe, small, medium, large]}
    additionalProperties: {type: integer, minimum: 0}
    not: {additionalProperties: {const: 0}}
  cases_per_job: {type: integer, minimum: 1, description: The most cases that one job runs.}
  seed: {type: integer, minimum: 0, description: Another seed draws other cases.}
