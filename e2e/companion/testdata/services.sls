daemon:
  cmd.run:
    - name: setsid sleep $((7101)) >/dev/null 2>&1 & sleep 2
child:
  cmd.run:
    - name: exec sleep $((7102))
    - bg: true
    - clean_env: true
side by side:
  cmd.run:
    - name: exec sleep $((7111))
    - parallel: true
now:
  cmd.run:
    - name: (setsid sleep $((7112)) &) >/dev/null 2>&1; exec sleep $((7113))
