edit:
  test.succeed_with_changes
quick:
  test.fail_without_changes
fine:
  test.nop
wait:
  cmd.run:
    - name: sleep 7051
