drain:
- file: {path: /var/vcap/sys/run/typed/busy, absent: true}
