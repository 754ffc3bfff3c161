job: containerd
file: config/config.toml

tests:
- it: needs no settings
  expect: [snapshot: true]

- it: takes the pause image from the stand-in for all registries
  props: {registry: {default: all.test/x}, kubernetes-version: 1.36.0}
  expect: [contains: 'sandbox_image = "all.test/x/pause:3.10.2"']

- it: prefers the stand-in for one registry
  props: {registry: {default: all.test, overrides: {registry.k8s.io: one.test}}}
  expect: [contains: 'sandbox_image = "one.test/pause:3.10.1"']

- it: configures registries
  props:
    registry:
      hosts:
        docker.io: {mirrors: ["https://mirror.test:5000"]}
        mirror.test:5000: {username: me, password: 'a"b'}
  expect:
  - {contains: 'registry.configs."mirror.test:5000".auth.password = "a\"b"'}
  - {file: bin/pre-start, contains: '"https://mirror.test:5000"'}
  - {file: bin/pre-start, not_contains: a"b}

- it: takes its own settings
  props:
    pause-image: own.test/pause
    cgroups: {driver: systemd}
    cni: {bin-dir: /opt/cni/bin, conf-dir: /etc/cni/net.d}
    socket: /run/other.sock
    cri: {max_concurrent_downloads: 6}
    args: {log-level: debug}
    http_proxy: http://a.test
    https_proxy: http://b.test
    no_proxy: c.test
  expect:
  - {contains: 'sandbox_image = "own.test/pause"'}
  - {contains: SystemdCgroup = true}
  - {contains: 'cni.bin_dir = "/opt/cni/bin"'}
  - {contains: 'cni.conf_dir = "/etc/cni/net.d"'}
  - {contains: max_concurrent_downloads = 6}
  - {file: config/hooks.yml, path: /post-start/0/command/run, contains: /run/other.sock}
  - {file: bin/containerd_ctl, contains: --log-level=debug}
  - {file: bin/containerd_ctl, contains: "HTTPS_PROXY=http://b.test"}
