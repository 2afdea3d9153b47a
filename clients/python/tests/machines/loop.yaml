pawl: 1
name: loop
tools:
  submit: {external: true, effect: read}
  revise: {external: true, effect: read}
  drop: {external: true, effect: read}
start: draft
states:
  draft: {listen: [submit], next: review, max_visits: 1}
  review:
    listen: [revise, drop]
    next: [{if: "last.calls.exists(c, c.tool == 'drop')", to: dropped}, {to: draft}]
  dropped: {end: failure}
