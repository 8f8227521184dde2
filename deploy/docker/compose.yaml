# A master, two minions and Saltgate, to try out. Log in as admin at http://localhost:8080/ui/.
#
#   ADMIN_PASSWORD=choose-one docker compose up --build
name: saltgate

x-salt: &salt
  build: {context: ., dockerfile: salt.Dockerfile}
  init: true
  restart: unless-stopped
  # A pid file that outlived its container would keep Salt from starting.
  tmpfs: ["/tmp:exec,mode=1777"]

x-minion: &minion
  <<: *salt
  command: [salt-minion]
  user: root
  depends_on: [salt]

services:
  salt:
    <<: *salt
    configs:
      - {source: users, target: /etc/salt/users}
    volumes:
      - ./master.conf:/etc/salt/master:ro
      - pki:/etc/salt/pki
      - cache:/var/cache/salt
      - sockets:/run/salt
      - files:/srv/salt
    # Saltgate's port, as it shares this container's network.
    ports: ["127.0.0.1:8080:8080"]

  saltgate:
    build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
    restart: unless-stopped
    depends_on:
      salt: {condition: service_started, restart: true}
    # It calls the master on loopback, and watches and signals its runners.
    network_mode: service:salt
    pid: service:salt
    environment:
      SALTGATE_LISTEN: 0.0.0.0:8080
      SALTGATE_ALLOW_PLAIN_HTTP: "true"
    volumes:
      - ./master.conf:/etc/salt/master:ro
      - pki:/etc/salt/pki:ro
      - cache:/var/cache/salt
      - sockets:/var/run/salt
      - files:/srv/salt
      - data:/var/lib/saltgate
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 90s

  web1:
    <<: *minion
    hostname: web1
    volumes: ["./minion.conf:/etc/salt/minion:ro", "web1:/etc/salt/pki"]

  web2:
    <<: *minion
    hostname: web2
    volumes: ["./minion.conf:/etc/salt/minion:ro", "web2:/etc/salt/pki"]

configs:
  users:
    content: "admin:${ADMIN_PASSWORD:?set it to the password that admin logs in with}"

volumes:
  pki:
  cache:
  sockets:
  files:
  data:
  web1:
  web2:
