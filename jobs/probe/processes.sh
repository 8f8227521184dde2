# Usage: processes.sh any|salt PID...
# Prints those Linux processes (with "salt", only Salt's), their descendants and the members
# of their process groups. It only reads /proc. A line is:
#   pid ppid group state cpu-ticks start-ticks bytes wait-channel command
[ -r /proc/self/stat ] || exit 0
kind=$1 roots=
shift
for pid; do
  [ -d "/proc/$pid" ] || continue
  if [ "$kind" = any ] || grep -qs salt "/proc/$pid/cmdline"; then roots="$roots $pid"; fi
done
cat /proc/[0-9]*/stat 2>/dev/null | awk -v roots="$roots" '
  { pid = $1; sub(/^.*\) /, ""); parent[pid] = $2; group[pid] = $3
    line[pid] = $2 " " $3 " " $1 " " sprintf("%.0f", $12 + $13 + $14 + $15) " " $20 }
  END {
    for (i = split(roots, root, " "); i > 0; i--) wanted[root[i]] = 1
    do {
      grew = 0
      for (pid in parent)
        if (!(pid in wanted) && (parent[pid] in wanted || group[pid] in wanted)) { wanted[pid] = 1; grew = 1 }
    } while (grew)
    for (pid in wanted) if (pid in line) print pid, line[pid]
  }' | while read -r pid facts; do
  bytes=$(awk '/^[rw]char:/ { sum += $2 } END { printf "%.0f", sum }' "/proc/$pid/io" 2>/dev/null)
  waits=$(cat "/proc/$pid/wchan" 2>/dev/null)
  command=$(cat "/proc/$pid/cmdline" 2>/dev/null | tr '\000\n' '  ' | cut -c 1-1000)
  printf '%s %s %s %s %s\n' "$pid" "$facts" "${bytes:-0}" "${waits:-0}" "$command"
done
echo end
