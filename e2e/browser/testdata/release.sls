{#- The tests steer this through files in the scratch folder. #}
{%- set scratch = 'SCRATCH' %}
app-config:
  file.managed:
    - name: {{ scratch }}/{{ grains['id'] }}.conf
    - contents: |
        listen 8443
        workers 8
        keepalive 65

migrate:
  cmd.run:
    - name: echo applying 0042_add_index; until [ -e {{ scratch }}/migrated ]; do sleep 0.1; done; echo migrated

register:
{%- if grains['id'] == 'web2' and not salt['file.file_exists'](scratch ~ '/mended') %}
  fault.unencodable: []
{%- else %}
  test.succeed_without_changes: []
{%- endif %}

health-check:
  test.succeed_without_changes: []
