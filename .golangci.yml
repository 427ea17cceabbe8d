version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gocritic, intrange, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      rules:
        core:
          list-mode: strict
          files: ["${config-path}/core/**", "!$test"]
          # An allow list, so that no model vendor, chat platform, YAML, git,
          # OCI or terminal library gets in, nor any plugin.
          allow:
            - $gostd
            - github.com/maestro-workflows/maestro/core
            - github.com/maestro-workflows/maestro/internal/disk
            - github.com/maestro-workflows/maestro/sdk
            - github.com/Microsoft/go-winio
            - github.com/agext/levenshtein
            - github.com/apparentlymart/go-textseg/v17
            - github.com/bmatcuk/doublestar/v4
            - github.com/dgraph-io/badger/v4
            - github.com/gofrs/flock
            - github.com/google/jsonschema-go
            - github.com/hashicorp/hcl/v2
            - github.com/joho/godotenv
            - github.com/segmentio/encoding/json
            - github.com/tetratelabs/wazero
            - github.com/zclconf/go-cty
            - golang.org/x/sync
            - golang.org/x/sys
            - golang.org/x/text
        core-tests:
          files: ["${config-path}/core/**"]
          deny:
            - { pkg: github.com/maestro-workflows/maestro/plugins, desc: core never imports a plugin }
        plugins:
          # The terminal channel shares the renderer, so the rule holds for that too.
          files: ["${config-path}/plugins/**", "${config-path}/internal/render/**"]
          deny:
            - { pkg: github.com/maestro-workflows/maestro/core, desc: a plugin gets only what the SDK offers to everyone }
        sdk:
          files: ["${config-path}/sdk/**"]
          deny:
            - { pkg: github.com/maestro-workflows/maestro/core, desc: the SDK depends on nothing in the host }
            - { pkg: github.com/maestro-workflows/maestro/plugins, desc: the SDK depends on no plugin }
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(exec\.Command.*|exec\.Cmd|os\.StartProcess|syscall\.ForkExec)$
          msg: sdk/proc starts and ends every child process
    misspell:
      mode: restricted
  exclusions:
    presets: [std-error-handling]
    rules:
      - { path: "^(sdk/proc/|sdk/wire/launch|bench/|internal/)|_test\\.go$", linters: [forbidigo] }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
