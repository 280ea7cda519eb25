version: "2"

run:
  build-tags: [e2e]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # inline, openclaw and supaclaw meet only in state's records, or through interfaces that internal/bridge wires.
      rules:
        inline:
          files: ["${base-path}/inline/**", "!$test"]
          deny:
            - {pkg: inline-bridge/openclaw, desc: use state's records or an interface}
            - {pkg: inline-bridge/supaclaw, desc: use state's records or an interface}
            - {pkg: inline-bridge/internal/bridge, desc: the wiring imports the parts}
        openclaw:
          files: ["${base-path}/openclaw/**", "!$test"]
          deny:
            - {pkg: inline-bridge/inline, desc: use state's records or an interface}
            - {pkg: inline-bridge/supaclaw, desc: use state's records or an interface}
            - {pkg: inline-bridge/internal/bridge, desc: the wiring imports the parts}
        supaclaw:
          files: ["${base-path}/supaclaw/**", "!$test"]
          deny:
            - {pkg: inline-bridge/inline, desc: use state's records or an interface}
            - {pkg: inline-bridge/openclaw, desc: use state's records or an interface}
            - {pkg: inline-bridge/internal/bridge, desc: the wiring imports the parts}
        state:
          files: ["${base-path}/state/**", "!$test"]
          deny:
            - {pkg: inline-bridge/inline, desc: state depends on none of its users}
            - {pkg: inline-bridge/openclaw, desc: state depends on none of its users}
            - {pkg: inline-bridge/supaclaw, desc: state depends on none of its users}
            - {pkg: inline-bridge/proto, desc: stored records must not change with the wire schema}
  exclusions:
    presets: [common-false-positives, std-error-handling]
    paths: [node_modules]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
