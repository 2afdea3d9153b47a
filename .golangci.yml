version: "2"

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, unconvert]
  settings:
    depguard:
      rules:
        # The core and all that it imports do no I/O, and import only each other.
        pure:
          list-mode: strict
          files:
            - "!$test"
            - "**/internal/{approver,core,document,expr,journal,machine,model,schema,text,tool,value}/*.go"
          allow:
            - bufio$
            - bytes$
            - cmp$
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
            - net/url$
            - path$
            - reflect$
            - regexp$
            - regexp/syntax$
            - slices$
            - strconv$
            - strings$
            - sync$
            - time$
            - unicode
            - cel.dev/cel-go
            - github.com/agext/levenshtein
            - github.com/go-json-experiment/json
            - github.com/santhosh-tekuri/jsonschema/v6
            - go.yaml.in/yaml/v4
            - golang.org/x/text
            - golang.org/x/crypto/ssh$ # for keys and signatures
            - github.com/hiddeco/sshsig
            - github.com/pawl/pawl/internal/approver$
            - github.com/pawl/pawl/internal/document$
            - github.com/pawl/pawl/internal/expr$
            - github.com/pawl/pawl/internal/journal$
            - github.com/pawl/pawl/internal/machine$
            - github.com/pawl/pawl/internal/model$
            - github.com/pawl/pawl/internal/schema$
            - github.com/pawl/pawl/internal/text$
            - github.com/pawl/pawl/internal/tool$
            - github.com/pawl/pawl/internal/value$
        no-randomness:
          files: ["!$test", "**/internal/{core,document,expr,machine,schema,value}/*.go"]
          deny:
            - {pkg: crypto/rand, desc: randomness reaches the core only as an input}
        # Imports point one way: cli → builtin → the root → runner → core.
        below-the-cli:
          files: ["!$test", "!**/cmd/**", "!**/cli/**"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/cli, desc: only main imports the command line}
            - {pkg: github.com/pawl/pawl/builtin, desc: built-in tools are opt-in}
        below-the-root:
          files: ["!$test", "**/internal/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/pawl/pawl$, desc: the public API is built on these packages}
        below-the-runner:
          files: ["!$test", "**/internal/{model,process,sandbox,secret,store,tool}/**"]
          deny:
            - {pkg: github.com/pawl/pawl/internal/runner, desc: back ends know nothing of runs}
            - {pkg: github.com/pawl/pawl/internal/core, desc: back ends decide nothing}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|Tick|New|Local)', msg: the clock reaches the core only as an input}
        - {pattern: '^(fmt\.(Print|Scan).*|print|println)$', msg: the core does no I/O}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: "^internal/(approver|core|document|expr|journal|machine|model|schema|text|tool|value)/[^/]+$"}
      - {linters: [forbidigo], path: _test\.go$}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
