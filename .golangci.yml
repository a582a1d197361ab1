version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets:
      - std-error-handling
    rules:
      - {linters: [forbidigo], path: _test\.go}
      - {linters: [forbidigo], path-except: '^(nodes/|npcai/|invoker/([^/]+$|internal/|host/internal/(partition|sim)/|host/internal/eventlog/[^/]+$))'}
  settings:
    depguard:
      rules:
        # The Invoker, the content library, the partition and the log run the same in a test, a game and the simulation.
        no-io:
          list-mode: lax
          files:
            - "**/events/*.go"
            - "**/nodes/**"
            - "**/npcai/*.go"
            - "**/npcai/internal/**"
            - "**/npcai/instruction/*.go"
            - "**/npcai/threat/*.go"
            - "**/npcai/tree/*.go"
            - "**/npcai/utility/*.go"
            - "**/invoker/*.go"
            - "**/invoker/internal/**"
            - "**/internal/partition/*.go"
            - "**/internal/eventlog/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/nats-io, desc: this package does no I/O}
            - {pkg: go.etcd.io/bbolt, desc: this package does no I/O}
            - {pkg: net$, desc: this package does no I/O}
            - {pkg: net/http, desc: this package does no I/O}
            - {pkg: os$, desc: this package does no I/O}
            - {pkg: crypto/rand, desc: this package does no I/O}
        # Nodes and brains are extensions, which the Invoker runs without knowing them.
        content:
          list-mode: lax
          files:
            - "**/events/**"
            - "**/nodes/**"
            - "**/npcai/**"
            - "!**/npctest/**"
            - "!$test"
          deny:
            - {pkg: github.com/throughline-engine/throughline/invoker, desc: content comes below the Invoker}
            - {pkg: github.com/throughline-engine/throughline/persist, desc: content comes below the Invoker}
        # The Invoker knows no extension, store or host.
        core:
          list-mode: lax
          files:
            - "**/invoker/*.go"
            - "**/invoker/internal/**"
            - "!$test"
          deny:
            - {pkg: github.com/throughline-engine/throughline/nodes/, desc: the core knows no extension and no store}
            - {pkg: github.com/throughline-engine/throughline/npcai, desc: the core knows no extension and no store}
            - {pkg: github.com/throughline-engine/throughline/persist$, desc: the core knows no extension and no store}
            - {pkg: github.com/throughline-engine/throughline/invoker/host, desc: the core knows no extension and no store}
        # Each package imports only those below it, in the two lists of docs/architecture.md.
        below-world:
          list-mode: lax
          files: ["**/invoker/internal/{exec,patch,state,catalog}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/internal/world, desc: it comes above this package}]
        below-exec:
          list-mode: lax
          files: ["**/invoker/internal/{patch,state,catalog}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/internal/exec, desc: it comes above this package}]
        below-patch:
          list-mode: lax
          files: ["**/invoker/internal/{state,catalog}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/internal/patch, desc: it comes above this package}]
        below-state:
          list-mode: lax
          files: ["**/invoker/internal/{catalog}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/internal/state, desc: it comes above this package}]
        below-catalog:
          list-mode: lax
          files: ["**/invoker/internal/declared/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/internal, desc: it comes above this package}]
        below-sim:
          list-mode: lax
          files: ["**/invoker/host/internal/{inspector,api,commands,reload,saves,route,runner,partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/sim, desc: it comes above this package}]
        below-inspector:
          list-mode: lax
          files: ["**/invoker/host/internal/{api,commands,reload,saves,route,runner,partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/inspector, desc: it comes above this package}]
        below-api:
          list-mode: lax
          files: ["**/invoker/host/internal/{commands,reload,saves,route,runner,partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/api, desc: it comes above this package}]
        below-commands:
          list-mode: lax
          files: ["**/invoker/host/internal/{reload,saves,route,runner,partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/commands, desc: it comes above this package}]
        below-reload:
          list-mode: lax
          files: ["**/invoker/host/internal/{saves,route,runner,partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/reload, desc: it comes above this package}]
        below-saves:
          list-mode: lax
          files: ["**/invoker/host/internal/{route,runner,partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/saves, desc: it comes above this package}]
        below-route:
          list-mode: lax
          files: ["**/invoker/host/internal/{runner,partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/route, desc: it comes above this package}]
        below-runner:
          list-mode: lax
          files: ["**/invoker/host/internal/{partition,membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/runner, desc: it comes above this package}]
        below-partition:
          list-mode: lax
          files: ["**/invoker/host/internal/{membership,watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/partition, desc: it comes above this package}]
        below-membership:
          list-mode: lax
          files: ["**/invoker/host/internal/{watchdog,eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/membership, desc: it comes above this package}]
        below-watchdog:
          list-mode: lax
          files: ["**/invoker/host/internal/{eventlog,streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/watchdog, desc: it comes above this package}]
        below-eventlog:
          list-mode: lax
          files: ["**/invoker/host/internal/{streams,backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/eventlog, desc: it comes above this package}]
        below-streams:
          list-mode: lax
          files: ["**/invoker/host/internal/{backend}/**", "!$test"]
          deny: [{pkg: github.com/throughline-engine/throughline/invoker/host/internal/streams, desc: it comes above this package}]
        # A partition reaches the outside only through the interfaces of package backend.
        partition:
          list-mode: strict
          files: ["**/internal/partition/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/throughline-engine/throughline/events$
            - github.com/throughline-engine/throughline/nodes$
            - github.com/throughline-engine/throughline/invoker$
            - github.com/throughline-engine/throughline/invoker/internal/
            - github.com/throughline-engine/throughline/invoker/host/internal/backend
            - github.com/throughline-engine/throughline/persist/record
        # Only programs know the sample game.
        engine:
          list-mode: lax
          files:
            - "$all"
            - "!**/cmd/orchestrator/*.go"
            - "!**/bench/**"
            - "!**/docs/**"
            - "!$test"
          deny:
            - {pkg: github.com/throughline-engine/throughline/definitions, desc: the engine knows nothing of the sample game}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: this package is told the time}
    misspell:
      ignore-rules:
        - cancelled
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
