pawl: 1
name: files
signals: {end: {}}
tools:
  read_text_file:
    effect: read
    mcp: {command: [mcp-server-filesystem, files]}
  write_file:
    mcp: {command: [mcp-server-filesystem, files]}
    failed_if: is_error
rules:
  read-first:
    tools: [write_file]
    require: calls.exists(c, c.tool == 'read_text_file' && c.status == 'succeeded' && c.args.path == args.path)
    reason: nothing is overwritten unseen
    tell: read the file first
start: serve
states:
  serve:
    listen: [read_text_file, write_file]
    next:
      - {if: size(signals.end) > 0, to: done}
  done: {end: success}
