loud:
  cmd.run:
    - name: echo one; echo two >&2; sleep 2; echo three
quiet:
  cmd.run:
    - name: echo hush; sleep 1
    - hide_output: true
