paths:
  /v1/jobs/preview:
    post:
      tags: [Jobs]
      operationId: previewJob
      summary: Show what a job would do
      description: >-
        Takes what `POST /v1/jobs` takes, and refuses what that would refuse, as far as Saltgate can tell without asking a minion.
        It stores nothing, and sends nothing to any minion.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/JobRequest"}
            example: {target: "web*", function: state.apply, argv: [nginx, test=True]}
      responses:
        "200":
          description: What a submit would do now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/JobPreview"}
              example:
                request: {client: local, target: "web*", target_type: glob, function: state.apply, args: [nginx], kwargs: {test: true}}
                dry_run: true
                minions: [web1, web2]
                uncertain: []
                needs_approval: false
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

components:
  schemas:
    Words:
      type: array
      writeOnly: true
      maxItems: 10000
      items: {type: string}
      description: >-
        In place of `args` and `kwargs`: words that are read as the `salt` command reads them, such as `test=True` or `[a, b]`.
        What would change as a number, such as `1.10` or `0644`, stays text. A job shows the `args` and `kwargs` that they gave.
    JobPreview:
      type: object
      required: [request, dry_run, minions, uncertain, needs_approval]
      properties:
        request:
          allOf: [{$ref: "#/components/schemas/JobRequest"}]
          description: As it would be sent, with its defaults and without masks.
        dry_run: {type: boolean}
        minions: {type: array, items: {type: string}, description: The accepted minions that the target means and the user may see. A runner or wheel has none.}
        uncertain: {type: array, items: {type: string}, description: Those of which the master has cached too little to tell.}
        needs_approval: {type: boolean, description: A rule on the number of minions counts the uncertain ones too.}
        approval_reason: {type: string}
