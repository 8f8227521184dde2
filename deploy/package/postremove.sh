#!/bin/sh
# The data stays, even on a purge: it holds the audit trail, and the key to the backups.
set -e

case "$1" in
remove | purge | 0)
	if [ -d /run/systemd/system ]; then
		systemctl daemon-reload || true
	fi
	if [ -d /var/lib/saltgate ]; then
		echo "Saltgate's database and key are kept in /var/lib/saltgate."
	fi
	;;
esac
