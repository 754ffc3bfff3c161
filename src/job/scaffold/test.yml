job: "JOB"
tests:
- it: passes the greeting to the process unchanged
  props: {greeting: 'Say "hi": $HOME'}
  expect:
  - {file: config/bpm.yml, path: /processes/0/env/GREETING, equals: 'Say "hi": $HOME'}

- it: refuses an interval below one second
  props: {interval: 0}
  expect:
  - error: property 'interval'
