job: handlebars
tests:
- it: Renders with its defaults, under a name that is longer than a folder's may be
  expect: [{snapshot: true}]
- it: keeps one file
  props: {text: é}
  expect: [{file: config/blocks, snapshot: true}]
