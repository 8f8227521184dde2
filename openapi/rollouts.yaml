paths:
  /v1/jobs/{id}/approve:
    post:
      tags: [Jobs]
      operationId: approveJob
      summary: Approve a job that waits for a second person
      description: The job then runs with its owner's rights, on the minions that were pinned when it was submitted.
      parameters:
        - $ref: "#/components/parameters/JobID"
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Fail"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Decision"}
            example: {comment: Checked against OPS-12.}
      responses:
        "200": {$ref: "#/components/responses/FollowedJob"}
        "202": {$ref: "#/components/responses/AcceptedJob"}
        "424": {$ref: "#/components/responses/FailedJob"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/deny:
    post:
      tags: [Jobs]
      operationId: denyJob
      summary: Deny a job that waits for a second person
      description: The job ends with `approval_denied`, and nothing is sent.
      parameters:
        - $ref: "#/components/parameters/JobID"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Decision"}
            example: {comment: Not during the freeze.}
      responses:
        "202": {$ref: "#/components/responses/AcceptedJob"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

components:
  schemas:
    Decision:
      type: object
      additionalProperties: false
      properties:
        comment: {type: string, maxLength: 1000}
    Approval:
      type: object
      description: A second person's say on a job, bound to its pinned minions and its arguments.
      required: [status, reason, approvers, expires_at]
      properties:
        status: {type: string, x-extensible-enum: [pending, approved, denied, expired, withdrawn]}
        reason: {type: string}
        approvers:
          type: array
          description: "A list for each rule that applies, of `eauth:name` and `group%`. One person must satisfy them all. An empty list means whoever may run the job."
          items: {$ref: "#/components/schemas/Names"}
        expires_at: {$ref: "#/components/schemas/Time"}
        user: {type: string, description: Who decided.}
        decided_at: {$ref: "#/components/schemas/Time"}
        comment: {type: string}
    Amount:
      description: A number of minions, or a share of them such as `10%`.
      oneOf: [{type: integer, minimum: 0}, {type: string}]
    RolloutRequest:
      type: object
      description: Runs a local job on a few minions at a time. `timeout` then counts for each minion from its own start.
      additionalProperties: false
      properties:
        batch: {$ref: "#/components/schemas/Amount"}
        canary: {$ref: "#/components/schemas/Amount"}
        max_errors: {$ref: "#/components/schemas/Amount"}
        pause: {$ref: "#/components/schemas/Duration"}
      example: {canary: 1, batch: "10%", max_errors: 2, pause: 30s}
    Rollout:
      type: object
      description: A rollout's sizes as numbers of minions, and how many have failed or stayed silent.
      required: [batch, canary, max_errors, errors]
      properties:
        batch: {type: integer}
        canary: {type: integer}
        max_errors: {type: integer}
        errors: {type: integer}
