version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - lll
    - misspell
    - modernize
    - nolintlint
    - revive
    - sloglint
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 140
    misspell:
      ignore-rules:
        - mosquitto # the MQTT broker
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - saltgate

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
