$schema: https://json-schema.org/draft/2020-12/schema
description: The published kinetic studies, which the target `published` runs.
type: object
additionalProperties: false
required: [catalogue, url]
properties:
  catalogue: {type: string, minLength: 1, description: A tab-separated file with a row for each workbook.}
  url: {type: string, pattern: "^https?://", description: The folder from which they are downloaded.}
  folder: {type: string, minLength: 1, description: A local copy to use instead.}
