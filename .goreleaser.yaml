# .ci/release builds a snapshot from this, and checks it.
version: 2
project_name: maestro

before:
  hooks: [packaging/generate]

builds:
  - &maestro
    id: maestro
    main: ./cmd/maestro
    binary: maestro
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *maestro
    id: maestro-temporal
    main: ./cmd/maestro-temporal
    binary: maestro-temporal

archives:
  - ids: [maestro, maestro-temporal]
    formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - { src: packaging/generated/THIRD-PARTY-LICENSES, strip_parent: true }
      - { src: packaging/generated/completions/*, dst: completions, strip_parent: true }
      - { src: packaging/maestro@.service, dst: systemd, strip_parent: true }

nfpms:
  - ids: [maestro, maestro-temporal]
    formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Maestro authors
    description: |-
      Durable workflow runner for AI agents
      It runs graphs of agents, commands and questions, and resumes them after a crash.
    license: MIT
    section: devel
    recommends: [ca-certificates, git]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/maestro/copyright }
      - { src: packaging/generated/THIRD-PARTY-LICENSES, dst: /usr/share/doc/maestro/THIRD-PARTY-LICENSES }
      - { src: packaging/generated/completions/maestro.bash, dst: /usr/share/bash-completion/completions/maestro }
      - { src: packaging/generated/completions/_maestro, dst: /usr/share/zsh/vendor-completions/_maestro }
      - { src: packaging/generated/completions/maestro.fish, dst: /usr/share/fish/vendor_completions.d/maestro.fish }
      - { src: packaging/maestro@.service, dst: /usr/lib/systemd/user/maestro@.service }

checksum:
  name_template: checksums.txt
