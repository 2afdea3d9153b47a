version: "2"

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard, errorlint, exhaustive, forbidigo, unconvert]
  settings:
    depguard:
      rules:
        # The core and all that it imports do no I/O, and import only each other.
        pure:
          list-mode: strict
          files:
            - "!$test"
            - "**/internal/{data,effect,lang,journal,core}/**"
          allow:
            - archive/zip$ # with compress/gzip, for the embedded time zones
            - bufio$
            - bytes$
            - cmp$
            - compress/gzip$
            - context$
            - crypto/
            - embed$
            - encoding
            - errors$
            - fmt$
            - io$
            - io/fs$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - net/url$
            - path$
            - reflect$
            - regexp$
            - regexp/syntax$
            - slices$
            - sort$
            - strconv$
            - strings$
            - sync$
            - time$
            - unicode
            - cel.dev/cel-go
            - github.com/agext/levenshtein
            - github.com/bmatcuk/doublestar/v4 # to match, and never to walk
            - github.com/cockroachdb/apd/v3
            - github.com/robfig/cron/v3$ # to parse and match, and never to run
            - github.com/tidwall/gjson
            - github.com/go-json-experiment/json
            - github.com/santhosh-tekuri/jsonschema/v6
            - go.yaml.in/yaml/v4
            - golang.org/x/text
            - mvdan.cc/sh/v3/expand$ # for braces and quotes
            - mvdan.cc/sh/v3/syntax$
            - golang.org/x/crypto/ssh$ # for keys and signatures
            - github.com/hiddeco/sshsig
            - github.com/pawl/pawl/internal/data/
            - github.com/pawl/pawl/internal/effect/
            - github.com/pawl/pawl/internal/lang/
            - github.com/pawl/pawl/internal/journal$
            - github.com/pawl/pawl/internal/core
        no-randomness:
          files: ["!$test", "**/internal/{data,effect,lang,core}/**"]
          deny:
            - {pkg: crypto/rand, desc: randomness reaches the core only as an input}
        # Imports point one way: cli → builtin → the root → the folders of internal.
        below-the-cli:
          files: ["!$test", "!**/cmd/**", "!**/cli/**"]
          list-mode: lax
          # The compiler keeps these to the tool that they belong to.
          allow: [github.com/pawl/pawl/builtin/screening/internal/]
          deny:
            - {pkg: github.com/pawl/pawl/internal/cli, desc: only main imports the command line}
            - {pkg: github.com/pawl/pawl/builtin, desc: built-in tools are opt-in}
        below-the-root:
          files: ["!$test", "**/internal/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/pawl/pawl$, desc: the public API is built on these packages}
        # Each rule below keeps one folder of internal from those that lie under it.
        effect:
          files: ["!$test", "**/internal/data/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/effect}]
        lang:
          files: ["!$test", "**/internal/{data,effect}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/lang}]
        journal:
          files: ["!$test", "**/internal/{data,effect,lang,analysis}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/journal}]
        core:
          files: ["!$test", "**/internal/{data,effect,lang,journal,backend,search,analysis}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/core}]
        evidence:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,backend,search,analysis}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/evidence}]
        backend:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,analysis}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/backend}]
        search:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,backend,analysis}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/search}]
        analysis:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,backend,search}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/analysis}]
        runner:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,backend,search,analysis}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/runner}]
        app:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,backend,search,analysis,runner}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/app}]
        inspect:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,backend,search,analysis,runner,app}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/inspect}]
        trial:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,backend,search,analysis,runner,app,inspect}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/trial}]
        serve:
          files: ["!$test", "**/internal/{data,effect,lang,journal,core,evidence,backend,search,analysis,runner,app,inspect,trial}/**"]
          deny: [{pkg: github.com/pawl/pawl/internal/serve}]
    # A switch on core.EventKind or core.InputKind lists every kind, even if it has a default.
    # One that only picks out a few kinds says why, after //exhaustive:ignore.
    exhaustive:
      default-signifies-exhaustive: false
      # This matches every type whose name starts with neither Ev nor In.
      ignore-enum-types: '\.([^EI]|E[^v]|I[^n])\w*$'
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|Tick|New|Local)', msg: the clock reaches the core only as an input}
        - {pattern: '^(fmt\.(Print|Scan).*|print|println)$', msg: the core does no I/O}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: "^internal/(data|effect|lang|journal|core)/"}
      - {linters: [forbidigo], path: _test\.go$}
      # MCP's newest version deprecates logs and sampling, which the gateway passes for the others.
      - {linters: [staticcheck], text: SEP-2577}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
