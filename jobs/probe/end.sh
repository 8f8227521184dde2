# Follows titles.sh. Usage: JID GRACE-SECONDS states|command|function
# Ends the job's process and its descendants: TERM, then KILL. It prints:
#   found PID PARENT COMMAND   a process of the job
#   spared PID                 a descendant that is not the job's to end
#   TERM PID, KILL PID         a signal that was sent
#   left PID                   a process that is still there
# A process is known as PID:PARENT:START, and its start is read again just before each signal.
jid=$1 grace=$2 kind=$3
root= members=' ' spared=' '

# marker_of PID prints what the companion has put in the environment of a job's command.
marker_of() { tr '\000' '\n' 2>/dev/null <"/proc/$1/environ" | grep "^SALTGATE_JOB=$jid@"; }

# add PID PARENT START
add() {
  members="$members$1:$3 " command=$(command_of "$1")
  case $(marker_of "$1") in */hidden) command=${command%% *} ;; esac
  printf 'found %s %s %s\n' "$1" "$2" "$command"
}

# is_minion PID: it is a Salt daemon that the job has started.
is_minion() {
  command_of "$1" | grep -Eq '^([^ ]+ +)?[^ ]*/salt-(minion|proxy)( |$)|^salt-(minion|proxy)( |$)| MinionProcessManager'
}

# is_awaited PID: the job waits for this child, so it is the command of the state that runs now.
# Salt gives such a command a pipe or a terminal. One started with bg=True gets the job's own output.
is_awaited() {
  own=$(readlink "/proc/$root/fd/1"; readlink "/proc/$root/fd/2")
  for stream in 1 2; do
    output=$(readlink "/proc/$1/fd/$stream")
    case $own in *"$output"*) continue ;; esac
    case $output in
    /dev/pts/*) return 0 ;;
    pipe:*) ls -l "/proc/$root/fd" | grep -qF "$output" && return 0 ;;
    esac
  done
  # A command can close its output. The job then waits for its newest child to exit.
  newest=$(processes | grep ":$root:" | tail -n 1)
  [ "${newest%%:*}" = "$1" ] && grep -qs do_wait "/proc/$root"/task/*/wchan
} 2>/dev/null

# belongs PID PARENT: this child of one of the job's processes is the job's too.
belongs() {
  [ "$(jid_of "$1")" = "$jid" ] && return 0
  is_minion "$1" && return 1
  [ "$kind" != states ] || [ "$2" != "$root" ] || is_awaited "$1"
}

# gather adds the members' new children, and sets alive to the members that are left, oldest first.
gather() {
  alive= pids=' '
  for process in $(processes); do
    pid=${process%%:*} start=${process##*:} parent=${process#*:}
    parent=${parent%:*}
    case $members in
    *" $pid:$start "*) ;;
    *)
      case $pids in *" $parent "*) ;; *) continue ;; esac
      case $spared in *" $pid:$start "*) continue ;; esac
      if ! belongs "$pid" "$parent"; then
        [ -d "/proc/$pid" ] && spared="$spared$pid:$start " && echo "spared $pid"
        continue
      fi
      add "$pid" "$parent" "$start"
      ;;
    esac
    alive="$alive $pid:$start" pids="$pids$pid "
  done
}

# add_orphans adds what has left the tree and bears the companion's marker. That is proof only if the
# job is one command, and no minion has started since that could have handed the marker on.
add_orphans() {
  orphans=
  for process in $(processes | sed -n "/^$root:/,\$p"); do
    pid=${process%%:*} parent=${process#*:}
    parent=${parent%:*}
    is_minion "$pid" && [ -z "$(jid_of "$pid")" ] && ! is_minion "$parent" && return
    [ "$parent" != "$root" ] && [ -n "$(marker_of "$pid")" ] && orphans="$orphans $process"
  done
  for process in $orphans; do
    parent=${process#*:}
    add "${process%%:*}" "${parent%:*}" "${process##*:}"
  done
}

# send SIGNAL PID:START
send() {
  signal=$1 pid=${2%:*}
  # On TERM, Salt's process would end all of its descendants, the spared ones too.
  [ "$pid" = "$root" ] && [ "$spared" != ' ' ] && signal=KILL
  describe "$pid" && [ "$start" = "${2#*:}" ] && kill -s "$signal" "$pid" 2>/dev/null && echo "$signal $pid"
}

now() { cut -d . -f 1 /proc/uptime; }

# until_gone SIGNAL sends it once to each member, for as long as the grace lasts. The job's own
# process is first, or it would go on to its next state.
until_gone() {
  sent=' ' limit=$(($(now) + grace))
  gather
  while [ -n "$alive" ]; do
    for member in $alive; do
      case $sent in *" $member "*) continue ;; esac
      sent="$sent$member "
      send "$1" "$member"
    done
    [ "$(now)" -gt "$limit" ] && return
    sleep 0.2
    gather
  done
}

for job in $jobs; do
  [ "${job#*:*:*:}" = "$jid" ] || continue
  root=${job%%:*} start=${job#*:*:}
  add "$root" "$daemon" "${start%%:*}"
done
[ -n "$root" ] && [ "$kind" = command ] && add_orphans
until_gone TERM
until_gone KILL
for member in $alive; do echo "left ${member%:*}"; done
