# Delivers the companion to a minion, and fails unless it loads there. It needs no restart.

saltgate-companion-executors:
  saltutil.sync_executors: []

saltgate-companion-modules:
  saltutil.sync_modules:
    - reload_modules: true

saltgate-companion-loads:
  test.fail_without_changes:
    - comment: The companion is not active. Check that it is in the file root, and this minion's extmod_whitelist and module_executors.
    - unless:
        - fun: saltgate.version
          get_return: active
    - require:
        - saltutil: saltgate-companion-executors
        - saltutil: saltgate-companion-modules
