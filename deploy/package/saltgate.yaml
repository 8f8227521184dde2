# Saltgate's settings. Each is shown with its default, if it has one. To change one, remove
# its "#" and run: systemctl restart saltgate
# "log.level: debug" means the same as "level: debug" nested under "log:".
# The manual is in /usr/share/doc/saltgate/docs.

# The master's config folder.
#salt_config: /etc/salt

# Host and port. Off loopback it needs TLS or allow_plain_http.
#listen: 127.0.0.1:8080

# The folder of the database. The unit lets Saltgate write in no other.
data: /var/lib/saltgate

# The key that signs sessions and encrypts stored requests: saltgate.key in the data folder.
# Put it elsewhere to keep it out of the database's backups.
#key_file:

# The certificate chain, in PEM. With it, Saltgate serves HTTPS.
#tls.cert:

# Its private key, in PEM.
#tls.key:

# A PEM file of certificates to send after those in tls.cert.
#tls.chain:

# A PEM file of authorities, or a folder of them, read at the start. Every client then needs
# a certificate from one, also for /healthz. It is no login.
#tls.client_ca:

# The common names that such a certificate may have.
#tls.client_names:

# Allows HTTP off loopback, for use behind a proxy that ends TLS.
#allow_plain_http: false

# debug, info, warn or error. The log goes to standard error.
#log.level: info

# text or json.
#log.format: text

# Origins whose pages may call the API, exactly as a browser sends them. No wildcards.
#cors.origins: []

# Addresses or networks, such as 10.0.0.0/8, whose X-Forwarded-For is believed.
#trusted_proxies: []

# How long an ended job is kept.
#history.retention: 30d

# Past this many jobs, the oldest are removed.
#history.max_jobs: 1000000

# Globs of routine functions that are not recorded when they come from outside Saltgate.
#history.ignore_functions: [mine.update, saltutil.find_job, saltutil.running, runner.mine.update, runner.jobs.*, runner.manage.present, wheel.key.list_all, wheel.minions.connected]

# Asks whether the minion is alive, and the job still running.
#probes.liveness: true

# Searches the minion's log for the job, to find a result that could not be encoded.
#probes.log: true

# Reads the state and CPU time of the job's process, to tell hung from slow.
#probes.process: true

# The most probes published in a second.
#probes.per_second: 10

# The deadline of a job that names none.
#jobs.timeout: 1h

# Time with no sign of work before a stalled warning.
#jobs.stall_after: 30s

# Time that a minion has for its first sign of life.
#jobs.connect_timeout: 10s

# Per-state progress is off by default for a job that may match more minions than this.
#jobs.progress_limit: 200

# Globs of functions to treat as sensitive, beside the built-in ones such as pillar.*.
#jobs.sensitive_functions: []

# Memory for recent events. A client that resumes from further back gets a gap.
#events.buffer: 64MiB

# Rights on the event bus beyond a user's Salt ACL. Each entry has the keys below.
#   user: The eauth backend and the name, such as pam:deploy.
#   read: Globs of tags that the user may read.
#   fire: Prefixes of tags that the user may fire.
#events.grants: []

# The size of a request's body, from 1 KiB to 1 GiB.
#limits.body: 4MiB

# The depth of a request's JSON, from 4 to 256.
#limits.nesting: 64

# For each user.
#limits.requests_per_second: 1000

# For each client address.
#limits.logins_per_minute: 30

# Requests being worked on at once, without streams and waits. One user can have half of
# them.
#limits.in_flight: 4096

# Open streams in all.
#limits.streams: 20000

# Open streams of one user.
#limits.streams_per_user: 10000

# Jobs that have not ended.
#limits.open_jobs: 20000

# How long a job waits for its approval.
#approvals.expires: 1h

# Globs of functions and tags that never need approval. Runners are runner.NAME, and wheel
# functions wheel.NAME.
#approvals.exempt: []

# Each entry has the keys below, and at least one condition.
#   clients: Condition: local, runner or wheel.
#   functions: Condition: globs of functions.
#   tags: Condition: globs of the tags of fired events. It goes with no other condition.
#   min_minions: Condition: the job matches at least this many minions.
#   approvers: Who may approve: eauth:name or group%. Without it, anyone else who may run
#     the job.
#approvals.rules: []

# How the master learns who is behind an API key or a single sign-on: saltgate, the shipped
# eauth module, or Salt's sharedsecret.
#identity.eauth: saltgate

# The longest life of a new API key.
#keys.max_lifetime: 365d

# For how long after its owner's last login a key has the owner's groups.
#keys.groups_max_age: 30d

# The OpenID Connect provider's issuer, exactly as its tokens name it. It turns single
# sign-on on. HTTPS, except on loopback.
#sso.issuer:

# Saltgate's client at the provider.
#sso.client_id:

# A file with that client's secret. A public client has none.
#sso.client_secret_file:

# Saltgate's /sso/callback as browsers reach it. Set it behind a proxy.
#sso.redirect_url:

# The provider's name on the login page.
#sso.name: single sign-on

# Asked for beside openid. Some providers need groups.
#sso.scopes: [email, profile]

# The audiences for which a JWT is taken as a bearer token.
#sso.audiences:

# The claim that holds the user's name. Choose one that users cannot edit.
#sso.username_claim: email

# The claim that holds the groups. Dots lead into an object: realm_access.roles.
#sso.groups_claim: groups

# Takes an e-mail address as a name without email_verified, for a provider where only
# administrators set addresses.
#sso.allow_unverified_email: false

# How long a login through the provider lasts.
#sso.session: 12h

# How long an entry of the audit trail is kept.
#audit.retention: 365d

# The address at which people, and Mattermost's server, reach the gateway. Required with a
# platform.
#chat.url:

# Who may use chat.
#   user: eauth:name.
#   groups: Groups for the master's ACL and for approvals.
#   slack: WORKSPACE/MEMBER, as ids; or a list.
#   mattermost: A user's id, or a list.
#chat.users:

# What an unlisted account is told to do.
#chat.access_help:

# The ids of channels that see the jobs started in them, or "*" for all.
#chat.public_channels:

# For each account, buttons included.
#chat.commands_per_minute: 30

# Your own commands.
#   name: One word in lower case.
#   params: In order, each name or name=default.
#   run: A job as it is typed, with $name for each blank.
#   help: Its line in help.
#chat.aliases:

# Holds the signing secret, or two while you change it, and turns the HTTP route on.
#chat.slack.signing_secret_file:

# Holds the xapp- token, and turns Socket Mode on.
#chat.slack.app_token_file:

# Holds the xoxb- token.
#chat.slack.bot_token_file:

# Slack's Web API.
#chat.slack.api_url: https://slack.com/api/

# What every reply URL must start with.
#chat.slack.hooks_url: https://hooks.slack.com/

# The server's Site URL.
#chat.mattermost.url:

# Holds the command's token, or one a line for several teams, and turns Mattermost on.
#chat.mattermost.token_file:

# Holds a bot account's token.
#chat.mattermost.bot_token_file:

# Leaves the server's signature unchecked.
#chat.mattermost.trust_triggers: false

# The destinations.
#   name: Letters, digits, - and _. The queue goes by it.
#   url: https, or http on loopback.
#   url_file: A file that holds the URL instead.
#   allow_plain_http: Allows http to any host.
#   secret: whsec_ and 24 to 64 bytes in base64.
#   secret_file: A file that holds the secrets instead, one a line.
#   user: eauth:name, whose rights bound what is sent.
#   types: Globs of types.
#   causes: Error and warning codes.
#   statuses: Statuses.
#   functions: Globs. A runner's start with runner.
#   tags: Globs.
#webhooks.outbound:

# The hooks.
#   name: Its address is /v1/hooks/NAME.
#   scheme: github, gitlab or standard.
#   secret: At least 16 characters; for standard, as for a destination.
#   secret_file: A file that holds the secrets instead, one a line.
#   user: eauth:name, who must be allowed to fire the tags.
#   tag: What the tags have before / and the event's name.
#   events: Globs of the events' names.
#webhooks.inbound:

# For one attempt.
#webhooks.timeout: 15s

# The pauses between attempts.
#webhooks.retries: [5s, 5m, 30m, 2h, 5h, 10h, 14h, 20h, 24h]

# Deliveries that wait, for each destination.
#webhooks.max_pending: 10000

# A body's size.
#webhooks.max_payload: 20kB

# How long the log keeps a delivery that has ended, from when it was queued.
#webhooks.retention: 7d

# Deliveries in the log. Pending ones stay.
#webhooks.max_log: 50000

# How long an inbound request is known again.
#webhooks.remember: 365d

# Serves salt-api's routes.
#salt_api.enabled: true

# Takes over salt-api's address, in place of listen. The flag is --replace-salt-api.
#salt_api.replace: false

# A gateway's database, as a URL with libpq's options. Setting it turns the cluster on.
#cluster.postgres:

# The masters' names. The first is the default for runners.
#cluster.masters:

# A connector's name for its master.
#cluster.connector:

# The servers. Off loopback they need tls://.
#cluster.nats.urls:

# Who may sign the servers' certificates, in PEM.
#cluster.nats.ca:

# A client certificate.
#cluster.nats.cert:

# Its key.
#cluster.nats.key:

# The user.
#cluster.nats.user:

# A file with the user's password.
#cluster.nats.password_file:

# NATS's own credentials file, in place of a user.
#cluster.nats.creds_file:

# Allow nats:// off loopback.
#cluster.nats.allow_plain: false

# Copies of each stream, for a cluster of NATS servers. It counts when a stream is made.
#cluster.replicas: 1

# How much of the buses JetStream keeps for a new leader, for at most a day. It counts when
# the stream is made.
#cluster.bus_buffer: 1GiB
