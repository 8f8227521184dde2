{%- set password = salt['pillar.get']('app:db_password') %}
pgpass:
  file.managed:
    - name: {{ pillar['folder'] }}/{{ grains['id'] }}.pgpass
    - contents:
      - "db.example.com:5432:app:app:{{ password }}"
      - "# {{ pillar['app']['user'] }} on {{ pillar['app']['version'] }} has {{ password }} since today"

# It lasts long enough for its output to be sent live.
tell:
  cmd.run:
    - name: echo now {{ password }}; sleep 2
