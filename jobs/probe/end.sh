# Follows titles.sh. Usage: JID GRACE-SECONDS states|command|function LISTED-PID
# Ends the job's process and its descendants. TERM goes once, to what is there now. What starts later,
# such as a handler's clean-up, has the rest of the grace time. Then all that is left gets KILL. It prints:
#   found PID PARENT COMMAND   a process of the job
#   spared PID                 a descendant that is not the job's to end
#   TERM PID, KILL PID         a signal that was sent, by this script or by the job's process
#   left PID                   a process that is still there
# A process is known as PID:PARENT:START, and its start is read again just before each signal.
jid=$1 grace=$2 kind=$3 listed=$4
root= root_start= marker= members=' ' spared=' ' forks=' '

# marker_of PID prints what the companion has put in the environment of a job's command.
marker_of() { tr '\000' '\n' 2>/dev/null <"/proc/$1/environ" | grep "^SALTGATE_JOB=$jid@"; }

# add PID PARENT START
add() {
  members="$members$1:$3 " command=$(command_of "$1")
  case $(marker_of "$1") in */hidden) command=${command%% *} ;; esac
  [ "$1" != "$root" ] && [ "$(jid_of "$1")" = "$jid" ] && forks="$forks$1 "
  printf 'found %s %s %s\n' "$1" "$2" "$command"
}

# is_minion PID: it is a Salt daemon that the job has started.
is_minion() {
  command_of "$1" | grep -Eq '^([^ ]+ +)?[^ ]*/salt-(minion|proxy)( |$)|^salt-(minion|proxy)( |$)| MinionProcessManager'
}

# writes_to_job PID [or-terminal]: its output goes to a pipe that Salt made for a command of this job.
writes_to_job() {
  own=$(readlink "/proc/$root/fd/1"; readlink "/proc/$root/fd/2")
  for stream in 1 2; do
    output=$(readlink "/proc/$1/fd/$stream")
    case $own in *"$output"*) continue ;; esac
    case $output in
    /dev/pts/*) [ "$2" = or-terminal ] && return 0 ;;
    pipe:*) ls -l "/proc/$root/fd" | grep -qF "$output" && return 0 ;;
    esac
  done
  return 1
} 2>/dev/null

# is_awaited PID: the job waits for this child, so it is the command of the state that runs now.
# Salt gives such a command a pipe or a terminal. One started with bg=True gets the job's own output.
is_awaited() {
  writes_to_job "$1" or-terminal && return 0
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
# It sets below to the pids beneath the job's process, and nested if a fork of that has a child.
gather() {
  [ -n "$marker" ] && add_orphans
  alive= pids=' ' below=' ' nested=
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
    case " $root$below" in *" $parent "*) below="$below$pid " ;; esac
    case $forks in *" $parent "*) nested=yes ;; esac
  done
}

# since_job prints the processes that are no older than the job's.
since_job() { processes | awk -F : -v start="$root_start" '$3 >= start'; }

# learn_marker takes the marker from one of the job's own commands. It names the minion, and another
# minion on this host may be running the same jid.
learn_marker() {
  for process in $(since_job); do
    pid=${process%%:*}
    marker=$(marker_of "$pid")
    [ -n "$marker" ] || continue
    case $process in *:"$root":*) return ;; esac
    writes_to_job "$pid" && return
  done
  marker=
}

# add_orphans adds what has left the tree and bears the job's marker. That is proof only if the
# job is one command, and no minion has started since that could have handed the marker on.
add_orphans() {
  orphans=
  for process in $(since_job); do
    pid=${process%%:*} parent=${process#*:}
    parent=${parent%:*}
    is_minion "$pid" && [ -z "$(jid_of "$pid")" ] && ! is_minion "$parent" && marker= && return
    case $members in *" $pid:${process##*:} "*) continue ;; esac
    [ "$parent" != "$root" ] && [ "$(marker_of "$pid")" = "$marker" ] && orphans="$orphans $process"
  done
  for process in $orphans; do
    parent=${process#*:}
    add "${process%%:*}" "${parent%:*}" "${process##*:}"
  done
}

# exists PID:START
exists() { describe "${1%:*}" && [ "$start" = "${1#*:}" ]; }

# send SIGNAL PID:START
send() { exists "$2" && kill -s "$1" "${2%:*}" 2>/dev/null && echo "$1 ${2%:*}"; }

now() { cut -d . -f 1 /proc/uptime; }

# term_job succeeds if the job's process has passed TERM on to its descendants, as Salt's handler does
# before it exits. Had a command got ours before that, Salt's would hit its clean-up.
term_job() {
  handles=$(grep -s '^SigCgt:.*[4-7c-f]...$' "/proc/$root/status")
  send TERM "$root:$root_start" && [ -n "$handles" ] || return 1
  limit=$(($(now) + 2))
  while exists "$root:$root_start" && ! grep -qs '^State:.Z' "/proc/$root/status"; do
    [ "$(now)" -gt "$limit" ] && return 1
    sleep 0.05
  done
  return 0
}

# term_all sees that each member gets one TERM. The job's own process is first, or it would go on to its next state.
term_all() {
  served=" $root "
  if [ "$spared" != ' ' ] || [ -n "$nested" ]; then
    # Each of Salt's processes would pass TERM on: to the spared ones too, and twice to a parallel state's command.
    served=" $root$forks"
    for member in $alive; do
      case $served in *" ${member%:*} "*) send KILL "$member" ;; esac
    done
  elif term_job; then
    served=" $root$below"
    for pid in $below; do echo "TERM $pid"; done
  fi
  for member in $alive; do
    case $served in *" ${member%:*} "*) ;; *) send TERM "$member" ;; esac
  done
}

# until_gone [KILL] follows the members for as long as the grace lasts, and sends them that signal.
until_gone() {
  limit=$(($(now) + grace))
  while [ -n "$alive" ]; do
    [ -n "$1" ] && for member in $alive; do send "$1" "$member"; done
    sleep 0.2
    gather
    [ "$(now)" -gt "$limit" ] && return
  done
}

for job in $jobs; do
  [ "${job#*:*:*:}" = "$jid" ] || continue
  root=${job%%:*} root_start=${job#*:*:}
  root_start=${root_start%%:*}
  add "$root" "$daemon" "$root_start"
done
# A job that has outlived its daemon is no child of the present one. Salt's record then shows that
# it is this minion's, and its title that the pid is not stale.
if [ -z "$root" ] && describe "$listed" && [ "$(jid_of "$listed")" = "$jid" ]; then
  root=$listed root_start=$start
  add "$root" "$parent" "$root_start"
fi
if [ -n "$root" ]; then
  [ "$kind" = command ] && learn_marker
  gather
  term_all
  until_gone
  until_gone KILL
  for member in $alive; do echo "left ${member%:*}"; done
fi
