ping:
  salt.function:
    - name: test.ping
    - tgt: db1,offline1
    - tgt_type: list
    - timeout: 1
