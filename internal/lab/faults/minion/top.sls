# A highstate applies `baseline`, then the states listed under `highstate` in the
# minion's pillar or grains. For one job: state.highstate pillar='{highstate: [encode]}'
base:
  '*':
    - baseline
{%- for name in pillar.get('highstate', []) + grains.get('highstate', []) %}
    - {{ name | json }}
{%- endfor %}
