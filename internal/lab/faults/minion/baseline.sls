baseline:
  test.succeed_without_changes: []
