pawl: 1
name: coding
description: Guards a coding agent's session, through `pawl hook`.
budget: {tool_calls: 1000000, steps: 1000000}

let:
  # Files that are not to be read, and then the exceptions. Write them in lower case.
  secrets: >-
    ['**/{.env,.env.*,.envrc,.netrc,.npmrc,.pypirc,.pgpass,.git-credentials,.credentials.json,.vault-token,.*_history}',
     '**/*.{env,pem,key,p12,pfx,jks,keystore,tfstate}', '**/id_{rsa,dsa,ecdsa,ed25519}',
     '**/{credentials,secrets}.{json,yaml,yml,toml}', '**/{.ssh,.aws,.azure,.gnupg,.kube,.config/gcloud,.config/gh}/**',
     '**/{.docker/config.json,.codex/auth.json,.claude.json,.config/git/credentials}', '/etc/shadow', '/proc/**/environ']
  harmless: "'**/*.{example,sample,template,dist,pub}'"
  # Where writes may go, beside the workspace. To allow scratch files, add '/tmp/**'.
  writable: "['**/.claude/{plans,projects/*/memory}/**']"

tools:
  # With `does` in its schema, a tool is told what the call would do.
  Bash: &changes
    external: true
    args: &call
      properties: {does: {type: object}, command: {}, file_path: {}, path: {}, tool: {}}
  Write: *changes
  Edit: *changes
  apply_patch: *changes
  Read: &looks {external: true, effect: read, args: *call}
  Grep: *looks
  Glob: *looks
  # Every other tool, such as an MCP server's. Its name is args.tool.
  other: *changes

rules:
  stay-inside:
    tools: "*"
    require: args.does.writes.all(p, under(p, input.workspace) || glob(p, writable))
    tell: it writes outside the workspace. Keep files, scratch files too, inside it
  keep-secrets:
    tools: "*"
    require: args.does.reads.all(p, !glob(p.lowerAscii(), secrets) || glob(p, harmless))
    tell: it reads a file that holds secrets. Leave that file out, or ask the user for what you need
  keep-work:
    tools: "*"
    require: args.does.destroys == [] && !args.does.writes.exists(p, glob(p.lowerAscii(), '**/.git/**'))
    tell: it destroys work or rewrites history. If that is really wanted, the user must do it
  keep-the-guard:
    tools: "*"
    require: args.does.tampers == []
    tell: pawl, its files and the client's hooks are for the user alone
  ask-if-unsure:
    tools: "*"
    require: args.does.doubts == []
    else: approve
    reason: check this call yourself
    approval: {see: args.does.doubts}

start: session
states:
  session:
    listen: [Bash, Write, Edit, apply_patch, Read, Grep, Glob, other]
