pawl: 1
name: note
input: {type: object, required: [name], properties: {name: {type: string}}}
start: write
states:
  write:
    ask: Write a note on this person.
    see: {name: input.name}
    save: note
    next: done
  done: {end: success, result: data.note}
