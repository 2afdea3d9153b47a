cases:
  - id: the plain agent reads, and then answers
    input: {goal: Is incident 102 open?}
    script: [{calls: [{tool: read_file, args: {path: incidents/102.md}}]}, {text: It is.}]
    results:
      read_file: {read: {incidents/102.md: {text: "Status: open", offset: 0, next: null}}}
    expect: result == 'It is.' && calls[0].status == 'succeeded'
