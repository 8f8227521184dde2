// The API's objects, as far as the dashboard reads them. /openapi.json is the authority.

/**
 * @typedef {Record<string, unknown>} Dict
 * @typedef {{user: string, eauth: string, expires_at: string, may: Abilities}} Session
 * @typedef {{administer: boolean, see_minions: boolean, see_reactions: boolean}} Abilities
 * @typedef {Record<"read_request" | "approve" | "deny" | "cancel" | "rerun" | "rerun_failed" | "run_for_real" | "edit", Right>} Rights
 * @typedef {{allowed: boolean, code?: string, detail?: string, request?: JobRequest}} Right
 * @typedef {{ready: boolean, bus_heard: boolean, master_answers: boolean, last_event: string | null, problem?: string}} Readiness
 * @typedef {{id: string, type: string, time: string, tag?: string, job?: string, minion?: string, master?: string, data: any}} StreamEvent
 * @typedef {{code: string, certainty: string, executed?: string, message: string, hint: string, evidence?: Dict, root_causes?: Root[]}} Finding
 * @typedef {{fingerprint: string, message?: string, state?: string, sls?: string}} Root
 * @typedef {Finding & {count: number, minions: string[]}} Cause
 * @typedef {Cause & {fingerprint: string}} RootCause
 * @typedef {{pid: number, ppid: number, command: string, status?: string, cpu_seconds: number, idle_seconds: number, waits_in?: string, signal?: string}} Process
 * @typedef {{outcome: string, signal?: string, message: string, processes?: Process[]}} Termination
 * @typedef {{stream: string, text: string, state?: string, omitted_bytes?: number}} Output
 * @typedef {{done: number, total: number, failed?: number, changed?: number, not_run?: number}} StateCounts
 * @typedef {StateCounts & {last?: State, running?: string, last_running?: string, states?: (State & {number: number})[]}} Progress
 * @typedef {Record<string, number> & {total: number}} Counts
 */

/**
 * @typedef {{name: string, bus_heard: boolean, master_answers: boolean, last_event: string | null, problem?: string, admission: string}} Master
 * @typedef {{items: Master[], gateway?: string, leader?: string}} Masters
 * @typedef {{name: string, error?: Finding}} JobMaster
 */

/**
 * @template T
 * @typedef {{items: T[], next: string | null, costly?: boolean}} List `costly` means that it took several requests.
 */

/**
 * @typedef {object} State A finished state. One from a progress event has no name, comment or changes.
 * @property {string} id
 * @property {boolean | null} result
 * @property {boolean} changed
 * @property {number} duration_ms
 * @property {string} [sls]
 * @property {string} [function]
 * @property {string} [name]
 * @property {string} [comment]
 * @property {unknown} [changes]
 */

/**
 * @typedef {object} Outcome
 * @property {unknown} [result]
 * @property {boolean} [result_omitted]
 * @property {boolean} [result_masked]
 * @property {number} [retcode]
 * @property {Finding} [error]
 * @property {Finding[]} warnings
 * @property {Termination} [termination]
 * @property {boolean} [may_be_running]
 */

/**
 * @typedef {Outcome & {id: string, master?: string, status: string, changed: boolean, started_at?: string, ended_at?: string, progress?: Progress, output?: Output[]}} JobMinion
 */

/**
 * @typedef {Partial<Record<"canary" | "batch" | "max_errors" | "pause", string | number>>} RolloutRequest
 */

/**
 * @typedef {object} JobRequest
 * @property {string} function
 * @property {string} [client]
 * @property {string | string[]} [target]
 * @property {string} [target_type]
 * @property {string[]} [masters]
 * @property {unknown[]} [args]
 * @property {Dict} [kwargs]
 * @property {string[]} [argv]
 * @property {string[]} [plain]
 * @property {string | number} [timeout]
 * @property {string} [on_timeout]
 * @property {boolean} [sensitive]
 * @property {RolloutRequest} [rollout]
 * @property {Dict} [verbatim]
 */

/**
 * @typedef {object} Step
 * @property {string} id
 * @property {string} status
 * @property {string} [function]
 * @property {string | string[]} [target]
 * @property {string} [certainty]
 * @property {boolean} [changed]
 * @property {string} [comment]
 * @property {number} [duration_ms]
 * @property {string} [job]
 * @property {Finding} [error]
 */

/**
 * @typedef {object} JobFields
 * @property {string} id
 * @property {string | null} jid
 * @property {string} status
 * @property {string} [phase]
 * @property {boolean} ended
 * @property {number} revision
 * @property {string} client
 * @property {string} function
 * @property {string | string[]} [target]
 * @property {string} [target_type]
 * @property {string} user
 * @property {string} [eauth]
 * @property {string} origin
 * @property {string | null} parent
 * @property {Record<string, string>} labels
 * @property {boolean} sensitive
 * @property {JobRequest} request
 * @property {boolean} dry_run
 * @property {string} [schedule]
 * @property {boolean} [start_unknown]
 * @property {string} created_at
 * @property {string | null} started_at
 * @property {string | null} ended_at
 * @property {string | null} deadline
 * @property {{user: string, requested_at: string}} [cancel]
 * @property {JobMaster[]} [masters]
 * @property {Counts} counts
 * @property {Cause[]} causes
 * @property {RootCause[]} [root_causes]
 * @property {number} [root_causes_omitted]
 * @property {string[]} [left_out]
 * @property {boolean} [partial]
 * @property {JobMinion[]} [minions]
 * @property {boolean} [minions_truncated]
 * @property {Step[]} [steps]
 * @property {{status: string, reason: string, approvers: string[][], expires_at: string, user?: string, comment?: string}} [approval]
 * @property {{batch: number, canary: number, max_errors: number, errors: number}} [rollout]
 * @property {{id: string, certainty: string}} [reaction]
 * @typedef {JobFields & Outcome} Job
 */

/**
 * @typedef {object} Minion
 * @property {string} id
 * @property {string} key
 * @property {string[]} [masters]
 * @property {string} presence
 * @property {string} [offline_since]
 * @property {{at: string | null, stale: boolean}} [denied_key]
 * @property {string | null} last_seen
 * @property {Record<string, string>} grains
 * @property {string | null} companion
 * @property {Job[]} [last_jobs]
 */

/**
 * @typedef {{minions: string[], uncertain: string[], missing: {id: string, key: string}[], hidden: string[], allowed?: boolean, denied?: string[]}} Preview
 * @typedef {{request: JobRequest, dry_run: boolean, minions: string[], uncertain: string[], needs_approval: boolean, approval_reason?: string}} JobPreview
 * @typedef {{start: string, succeeded: number, failed: number, canceled: number, unknown: number, open: number}} Bucket
 * @typedef {{code: string, jobs: number, minions: number, message: string, last_job: string, last_at: string}} CauseTotal
 * @typedef {{since: string, until: string, buckets: Bucket[], causes: CauseTotal[], truncated: boolean}} Stats
 */

/**
 * @typedef {object} Reaction
 * @property {string} id
 * @property {string} tag
 * @property {number} revision
 * @property {Dict} event
 * @property {boolean} [event_omitted]
 * @property {string} [user]
 * @property {string} [minion]
 * @property {string} [master]
 * @property {string} status
 * @property {boolean} ended
 * @property {string} certainty
 * @property {Finding | null} error
 * @property {string} [note]
 * @property {{pattern: string, file: string, status: string, error?: Finding}[]} rules
 * @property {ReactionStep[]} steps
 * @property {Job[]} jobs
 * @property {boolean} [jobs_truncated]
 * @property {boolean} [partial]
 * @property {string} created_at
 * @property {string | null} ended_at
 */

/**
 * @typedef {{rule: number, status: string, name?: string, client?: string, function?: string, job?: string, error?: Finding}} ReactionStep
 * @typedef {{mode: string, reason: string, rules: {pattern: string, files: string[]}[]}} Reactor
 */

/**
 * @typedef {object} Offboarded
 * @property {string} user
 * @property {number} sessions
 * @property {string[]} keys
 * @property {string[]} chat_accounts
 * @property {string[]} jobs
 * @property {string[]} webhooks
 */

/**
 * @typedef {{functions?: string[], targets?: string[], tags?: string[]}} KeyScope
 * @typedef {object} Key
 * @property {string} id
 * @property {string} name
 * @property {string} user
 * @property {string} status
 * @property {KeyScope} [scope]
 * @property {string[]} [without_masters]
 * @property {string} created_at
 * @property {string} expires_at
 * @property {string | null} last_used_at
 * @property {string | null} revoked_at
 * @property {string} [token]
 */

/**
 * @typedef {object} AuditEntry
 * @property {number} id
 * @property {string} time
 * @property {string} action
 * @property {string} outcome
 * @property {string} [user]
 * @property {string} [credential]
 * @property {string} [address]
 * @property {string} [request]
 * @property {string} [subject]
 * @property {string} [code]
 * @property {string} [detail]
 */

export {};
