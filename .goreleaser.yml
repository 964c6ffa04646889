# To build the packages without publishing: goreleaser release --snapshot --clean
version: 2
project_name: taskhost

builds:
  - main: ./cli/taskhost
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X taskhost/host/client.Build=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, "docs/*"]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  draft: true
