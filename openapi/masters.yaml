paths:
  /v1/masters:
    get:
      tags: [Minions]
      operationId: listMasters
      summary: List the masters of a cluster
      description: The list is empty on a gateway that is not part of a cluster. It has one page.
      responses:
        "200":
          description: The masters, in the order of `cluster.masters`.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Master"}}
                  next: {type: string, nullable: true}
                  gateway: {type: string, description: "The gateway that answered: its host, and a name for this run."}
                  leader: {type: string, description: "The gateway that owns the open jobs, if one is known to."}
              example:
                items: [{name: east, bus_heard: true, master_answers: true, last_event: "2026-03-01T10:15:00Z", admission: admitted, permissions: [".*"]}]
                next: null
                gateway: gw2/7QK4M2XA
                leader: gw1/D3VJ5NPR
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

components:
  schemas:
    Master:
      type: object
      required: [name, bus_heard, master_answers, last_event, admission, permissions]
      properties:
        name: {type: string}
        bus_heard: {type: boolean}
        master_answers: {type: boolean}
        last_event: {type: string, format: date-time, nullable: true}
        problem: {type: string}
        admission:
          type: string
          description: What this master said of the caller. With `unasked` it was out of reach at the login, and a new login asks it.
          x-extensible-enum: [admitted, refused, unasked]
        permissions: {type: array, items: {$ref: "#/components/schemas/Value"}, description: The caller's ACL there.}
    MasterNames:
      description: |
        The masters of a cluster that the request is for. By default, a job for minions goes to each master
        where the caller may run its function, and a runner or wheel goes to the first.
      anyOf: [{type: array, minItems: 1, items: {type: string}}, {type: string}]
    JobMaster:
      type: object
      required: [name]
      properties:
        name: {type: string}
        error: {$ref: "#/components/schemas/Error"}
