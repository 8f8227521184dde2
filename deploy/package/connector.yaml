# The settings of the service saltgate-connector, which only the masters of a cluster run.
# See /usr/share/doc/saltgate/docs/cluster.md. After a change, run:
# systemctl restart saltgate-connector

# The master's config folder.
#salt_config: /etc/salt

# A file that holds what "saltgate cluster key NAME" prints on a gateway.
key_file: /etc/saltgate/connector.key

# This master's name, as in the gateways' cluster.masters.
#cluster.connector: east

# The NATS servers. Any that is not on loopback needs tls://.
#cluster.nats.urls: [tls://nats.example.com:4222]

# A PEM file of the authorities that may sign their certificates. Default: the system's.
#cluster.nats.ca:

# The connector's own NATS user, and a file with its password.
#cluster.nats.user: east
#cluster.nats.password_file: /etc/saltgate/nats-password
