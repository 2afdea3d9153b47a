pawl: 1
name: review
input:
  type: object
  required: [name, cents]
  properties: {name: {type: string}, cents: {type: integer}}
tools:
  note: {machine: note.yaml}
rules:
  large: {tools: [note], require: input.cents <= 10000, else: approve}
start: file
states:
  file:
    call: note
    args: {name: input.name}
    save: note
    next: done
  done: {end: success, result: {note: data.note, cents: input.cents}}
