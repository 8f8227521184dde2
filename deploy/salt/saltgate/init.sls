# Installs or upgrades Saltgate, starts it, and writes the companion into the file root.
# Apply it to the minion on the master's machine. pillar.example has the settings.
{%- set settings = salt['pillar.get']('saltgate', {}) %}
{%- set user = settings.get('user', 'salt') %}
{%- set suffix = 'deb' if grains['os_family'] == 'Debian' else 'rpm' %}

saltgate-package:
  pkg.installed:
    - sources:
        - saltgate: {{ settings.get('package', 'salt://saltgate/saltgate.' ~ suffix) | json }}
    - refresh: false

saltgate-user:
  file.managed:
    - name: /etc/systemd/system/saltgate.service.d/user.conf
    - makedirs: true
    - contents:
        - "[Service]"
        - User={{ user }}
    - watch_in:
        - service: saltgate-service

saltgate-config-folder:
  file.directory:
    - name: /etc/saltgate
    - group: {{ salt['user.info'](user).get('gid', user) }}
    - mode: "0750"
    - require:
        - pkg: saltgate-package
    - require_in:
        - service: saltgate-service

{%- if 'config' in settings %}

saltgate-config:
  file.managed:
    - name: /etc/saltgate/saltgate.yaml
    - contents: {{ dict({'data': '/var/lib/saltgate'}, **settings['config']) | yaml(False) | json }}
    - show_changes: false
    - require:
        - pkg: saltgate-package
    - watch_in:
        - service: saltgate-service
{%- endif %}

# The package restarts it after an upgrade.
saltgate-service:
  service.running:
    - name: saltgate
    - enable: true
    - require:
        - pkg: saltgate-package

saltgate-companion-files:
  cmd.run:
    - name: |
        said=$(saltgate companion write "$FILE_ROOT") || exit
        case $said in wrote*) echo changed=yes ;; *) echo changed=no ;; esac
    - shell: /bin/sh
    - env:
        - FILE_ROOT: {{ settings.get('file_root', '/srv/salt') | json }}
    - umask: "022"
    - stateful: true
    - require:
        - pkg: saltgate-package
