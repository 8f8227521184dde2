{% set folder = opts.cachedir ~ "/healthy" %}
config:
  file.managed:
    - name: {{ folder }}/config
    - makedirs: true
    - contents: "port = {{ salt['cmd.run']('echo 80') }}"
command:
  cmd.run:
    - name: echo out; echo err >&2; sleep 1.5
    - unless: "false"
    - onchanges: [file: config]
side by side:
  cmd.run:
    - name: echo parallel
    - parallel: true
nested:
  module.run:
    - test.echo: [text: inner]
fails:
  cmd.run:
    - name: exit 3
fallback:
  test.succeed_with_changes:
    - onfail: [cmd: fails]
