openapi: 3.1.0
servers: [{url: "https://a.test/{v}", variables: {v: {default: v1}}}]
security: [{key: []}]
paths:
  /pets:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
      responses: {"201": {links: {a: {parameters: {id: "$response.body#/id"}}}}}
  /pets/{id}:
    delete:
      parameters: [{name: q, in: query, style: deepObject, example: {a: b}, schema: {type: object}}]
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Pet:
      required: [name]
      allOf:
        - properties:
            name: {type: string, pattern: "^[a-c]{2}(x|\\d+)$", maxLength: 9}
            ages: {type: array, minItems: 1, items: {type: [number, "null"], exclusiveMinimum: 0, multipleOf: 0.5}}
