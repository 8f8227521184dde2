# An orchestration that installs Saltgate, and then delivers the companion in batches:
#
#   salt-run state.orchestrate saltgate.rollout pillar='{"gateway": "ID"}'
#
# gateway  the id of the minion on the master's machine
# minions  a compound target for the companion; default: all
# batch    how many get it at once; default: 10%

saltgate-install:
  salt.state:
    - tgt: {{ pillar['gateway'] | json }}
    - sls: [saltgate]

# The master would go on serving its old list of files for a while.
saltgate-file-list:
  salt.runner:
    - name: fileserver.clear_file_list_cache
    - require:
        - salt: saltgate-install

saltgate-companion:
  salt.state:
    - tgt: {{ pillar.get('minions', '*') | json }}
    - tgt_type: compound
    - batch: {{ pillar.get('batch', '10%') | string | json }}
    - sls: [saltgate.companion]
    - require:
        - salt: saltgate-file-list
