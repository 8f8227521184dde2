# A watch that fires and a retry each use up one of Salt's run numbers.
config:
  test.succeed_with_changes
service:
  test.succeed_without_changes:
    - watch: [test: config]
again:
  test.fail_without_changes:
    - retry: {attempts: 2, interval: 0}
fatal:
  test.fail_without_changes:
    - failhard: true
{% for n in range(3) %}
never-{{ n }}:
  test.nop
{% endfor %}
