$schema: https://json-schema.org/draft/2020-12/schema
description: The user's own data sets.
type: object
additionalProperties: false
required: [table]
properties:
  table:
    description: A tab-separated file with a row for each data set; config/README.md describes its columns.
    type: string
    minLength: 1
