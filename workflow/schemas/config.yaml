$schema: https://json-schema.org/draft/2020-12/schema
description: The top level. Each study's section has a schema of its own, beside this one.
type: object
additionalProperties: false
required: [results]
properties:
  results:
    description: The folder that receives every output.
    type: string
    minLength: 1
  studies:
    description: The sections to run; by default, all that are present.
    type: array
    uniqueItems: true
    items: {type: string}
