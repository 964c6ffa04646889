version: "2"

run:
  build-tags: [interop]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - exptostd
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - makezero
    - mirror
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    # A switch over one of our own sets names every member, or has a default. Error codes are an open set.
    exhaustive:
      default-signifies-exhaustive: true
      ignore-enum-types: '^(net/http|regexp/syntax|reflect|go/token)\.|wire\.Code$'
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(os\.(Open|OpenFile|OpenRoot|OpenInRoot|ReadFile|DirFS)|os\.Root\.(Open|OpenFile|OpenRoot|ReadFile)|(syscall|unix)\.Open(at)?)$
          msg: open it with host/safefile, since closing any descriptor of the database drops SQLite's locks
    gocritic:
      disabled-checks: [ifElseChain, appendAssign]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disable-checks-on-methods, disable-stuttering-check]
        - name: increment-decrement
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: time-equal
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
          arguments: [[], [], [{ skip-package-name-checks: true }]]

    # Imports run one way: see docs/architecture.md. Of our own packages, each
    # layer may import only those that its rule allows. "$" ends a whole name.
    depguard:
      rules:
        event:
          list-mode: lax
          files: ["**/eventlog/event/*.go", "!$test"]
          allow: [taskhost/eventlog/json]
          deny: &ours
            - { pkg: taskhost/, desc: "imports run one way; see docs/architecture.md" }
        projections:
          list-mode: lax
          files: ["**/projections/*.go", "!$test"]
          allow: [taskhost/eventlog/json, taskhost/eventlog/event]
          deny:
            - { pkg: taskhost/, desc: "a projection knows only events" }
            - { pkg: os, desc: "a projection does no I/O" }
            - { pkg: net/http, desc: "a projection does no I/O" }
            - { pkg: math/rand, desc: "a projection is deterministic" }
            - { pkg: crypto/rand, desc: "a projection is deterministic" }
        eventlog:
          list-mode: lax
          files: ["**/eventlog/*.go", "!$test"]
          allow: [taskhost/eventlog/, taskhost/migrations, taskhost/projections, taskhost/host/wake]
          deny: *ours
        transport:
          list-mode: lax
          files: ["**/host/ipc/**", "**/host/rpc/*.go", "!$test"]
          allow: [taskhost/eventlog/json, taskhost/host/fault, taskhost/host/wake]
          deny: *ours
        contracts:
          list-mode: lax
          files: ["**/host/wire/*.go", "**/host/config/*.go", "!$test"]
          allow: [taskhost/host/safefile, taskhost/eventlog/json, taskhost/eventlog/event, taskhost/projections]
          deny: *ours
        client:
          list-mode: lax
          files: ["**/host/client/**", "!$test"]
          allow: [taskhost/eventlog/json, taskhost/eventlog/event, taskhost/projections, taskhost/host/wire, taskhost/host/rpc, taskhost/host/ipc, taskhost/host/bundle, taskhost/host/config, taskhost/host/remote, taskhost/host/wake]
          deny: *ours
        tools:
          list-mode: lax
          files: ["**/host/tools/**", "**/host/permission/**", "**/host/workspace/**", "**/host/sandbox/**", "**/host/engine/*.go", "!$test"]
          allow: [taskhost/eventlog/json, taskhost/eventlog/event, taskhost/projections, taskhost/host/config, taskhost/host/wire, taskhost/host/engine, taskhost/host/fault, taskhost/host/tools, taskhost/host/permission, taskhost/host/safefile, taskhost/host/secret, taskhost/host/netenv, taskhost/host/utf16text, taskhost/host/gitdir, taskhost/host/jsonfile, taskhost/host/sandbox, taskhost/host/wake, taskhost/host/workspace]
          deny: *ours
        workspace:
          list-mode: lax
          files: ["**/host/workspace/**", "!$test"]
          deny:
            - { pkg: taskhost/host/tools, desc: "tools use the workspace, and not the other way round" }
        engines:
          list-mode: lax
          files: ["**/host/agent/**", "**/host/external/**", "!$test"]
          deny:
            - { pkg: taskhost/eventlog$, desc: "an engine sees no SQL" }
            - { pkg: taskhost/host$, desc: "an engine knows the host through host/engine" }
            - { pkg: taskhost/host/client, desc: "an engine sees no socket" }
            - { pkg: taskhost/host/ipc, desc: "an engine sees no socket" }
            - { pkg: taskhost/cli, desc: "an engine knows no client" }
        host:
          list-mode: lax
          files: ["**/host/*.go", "!$test"]
          deny:
            - { pkg: taskhost/cli, desc: "the host knows no client" }
            - { pkg: taskhost/host/server, desc: "the host knows nothing of connections" }
            - { pkg: taskhost/host/rpc, desc: "the host knows nothing of connections" }
            - { pkg: net$, desc: "the host knows nothing of connections" }
            - { pkg: taskhost/host/agent, desc: "serve wires the host to its engines" }
            - { pkg: taskhost/host/external, desc: "serve wires the host to its engines" }
        clients:
          list-mode: lax
          files:
            - "**/cli/**"
            - "!$test"
            # These wire the host to its engines, run its children or read the log offline.
            - "!**/cli/serve*.go"
            - "!**/cli/taskhost/main.go"
            - "!**/cli/replay*.go"
            - "!**/cli/verify*.go"
            # An OAuth login has to be made by the process that the browser can come back to.
            - "!**/cli/mcp.go"
          allow:
            - taskhost/cli
            - taskhost/eventlog/event
            - taskhost/eventlog/json
            - taskhost/projections
            - taskhost/host/client
            - taskhost/host/config
            - taskhost/host/gitdir
            - taskhost/host/ipc
            - taskhost/host/jsonfile
            - taskhost/host/remote
            - taskhost/host/rpc
            - taskhost/host/wake
            - taskhost/host/wire
          deny: *ours
        json:
          list-mode: lax
          files: ["!**/eventlog/json/*.go", "!**/fixtures/**", "!$test"]
          deny:
            - { pkg: encoding/json, desc: "use taskhost/eventlog/json, so that a type is decoded by one set of rules" }
        sql:
          list-mode: lax
          files: ["!**/eventlog/*.go", "!**/migrations/*.go", "!**/fixtures/**", "!$test"]
          deny:
            - { pkg: database/sql, desc: "only eventlog holds SQL" }
            - { pkg: modernc.org/sqlite, desc: "only eventlog holds SQL" }
        fixtures:
          list-mode: lax
          files: ["!**/fixtures/**", "!$test"]
          deny:
            - { pkg: taskhost/fixtures, desc: "fixtures are for tests" }
            - { pkg: testing, desc: "the program links no test code" }

  exclusions:
    presets: [std-error-handling]
    rules:
      # Nothing can be done about a failed write to a terminal or a response.
      - linters: [errcheck]
        text: "fmt\\.Fp|io\\.WriteString"
      # Only the host's process holds the database's locks.
      - linters: [forbidigo]
        path-except: ^(host/|cli/serve)
      # These open the profile's own files or the kernel's, or run in another process.
      - linters: [forbidigo]
        path: _test\.go$|^host/(safefile|ipc|bundle|client|logfile|sandbox/proc)/
      # A scripted engine has the signature of a real one.
      - linters: [unparam]
        path: _test\.go
        text: '\$\d+ - result 0 \(error\) is always nil'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [taskhost]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
