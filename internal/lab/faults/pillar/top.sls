# Every minion gets common.sls and the file named after it, such as web2.sls, where they exist.
base:
  '*':
    - ignore_missing: true
    - common
    - {{ grains['id'] | json }}
