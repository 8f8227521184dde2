{%- set app = salt['pillar.get']('app') %}
pgpass:
  file.managed:
    - name: {{ pillar['folder'] }}/{{ grains['id'] }}.pgpass
    - contents:
      - "db.example.com:5432:app:app:{{ app.db_password }}"
      - "# {{ app.user }} on {{ app.version }} has {{ app.api_token }} since today"
      - "# word {{ app.smtp_pass }}, XML {{ app.ldap_pass | e }}, URL {{ app.ldap_pass | urlencode }} end"

# It lasts long enough for its output to be sent live.
tell:
  cmd.run:
    - name: echo now {{ app.api_token }}; sleep 2
