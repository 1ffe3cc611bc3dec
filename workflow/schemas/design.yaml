$schema: https://json-schema.org/draft/2020-12/schema
description: A designed run against a random one, on random networks that one run leaves in doubt.
type: object
additionalProperties: false
required: [species, noise, samples, problems, seed]
properties:
  species:
    description: The number of species, and of true reactions.
    type: integer
    minimum: 3
    maximum: 8
  noise:
    description: The standard deviation of a measurement. Runs start between 0.1 and 1.5.
    type: number
    exclusiveMinimum: 0
  samples:
    description: Sampling times in the first run. The second has as many, up to 30.
    type: integer
    minimum: 5
  problems:
    description: How many problems in doubt to compare on.
    type: integer
    minimum: 1
  seed:
    type: integer
    minimum: 0
