# Prints "job PID JID" for each job that this Linux minion runs in a process of its own. It only
# reads /proc. Salt puts the jid in that process's title, which no stale or deleted file can falsify.

# command_of PID prints the process's title or command line.
command_of() { tr '\000\n' '  ' 2>/dev/null <"/proc/$1/cmdline" | cut -c 1-1000; }

# jid_of PID prints the jid in the process's title, if it has one.
jid_of() { command_of "$1" | sed -n 's/.* ProcessPayload(jid=\([0-9_]\{1,\}\)).*/\1/p'; }

# processes prints PID:PARENT:START for each live process, oldest first.
processes() {
  cat /proc/[0-9]*/stat 2>/dev/null |
    awk '{ pid = $1; sub(/^.*\) /, "") } $1 != "Z" { print pid ":" $2 ":" $20 }' |
    sort -t : -k 3,3n -k 1,1n
}

# describe PID sets parent and start, or fails if the process has gone.
describe() {
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  set -- ${stat##*) }
  parent=$2 start=${20}
}

# This script runs as a job too. If that has no title, then neither have the others: they are
# threads of the daemon, or the minion lacks setproctitle. The missing last line says so, and no
# exit code: with threads, Salt 3006 would give ours to another job.
[ -n "$(jid_of $PPID)" ] && describe $PPID || exit 0
daemon=$parent
jobs=
for process in $(processes); do
  case $process in *:$daemon:*) ;; *) continue ;; esac
  title=$(jid_of "${process%%:*}")
  [ -n "$title" ] || continue
  jobs="$jobs $process:$title"
  echo "job ${process%%:*} $title"
done
