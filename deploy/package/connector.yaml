# The settings of the unit saltgate-connector, which only the masters of a cluster run.
# See /usr/share/doc/saltgate/docs/cluster.md. After a change, run:
# systemctl restart saltgate-connector

# The master's config folder.
#salt_config: /etc/salt

# Holds what "saltgate cluster key NAME" prints on a gateway.
key_file: /etc/saltgate/connector.key

# This master's name, as in the gateways' cluster.masters.
#cluster.connector: east

# The servers. Off loopback they need tls://.
#cluster.nats.urls: [tls://nats.example.com:4222]

# Who may sign the servers' certificates, in PEM. By default, the system's authorities.
#cluster.nats.ca:

# The connector's own user of NATS, and a file with its password.
#cluster.nats.user: east
#cluster.nats.password_file: /etc/saltgate/nats-password
