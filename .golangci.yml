version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets:
      - std-error-handling
  settings:
    misspell:
      ignore-rules:
        - cancelled
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
