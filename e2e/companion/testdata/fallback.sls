try: test.fail_without_changes

mend:
  test.succeed_with_changes:
    - onfail:
        - test: try

other: test.fail_without_changes
