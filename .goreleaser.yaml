# Builds the published programs. .github/workflows/release.yml runs it on a Mac, which alone has Apple's SDK.
version: 2
project_name: boshpack

env:
  # Every program carries this one build of the hooks. The build fails if the file is not there.
  - BOSHPACK_HOOKS_BINARY=target/carried/boshpack-hooks

builds:
  - id: linux
    builder: rust
    command: zigbuild
    flags: [--release, --locked]
    targets: [x86_64-unknown-linux-musl, aarch64-unknown-linux-musl]
  - id: macos
    builder: rust
    command: build
    flags: [--release, --locked]
    targets: [x86_64-apple-darwin, aarch64-apple-darwin]

archives:
  - name_template: "{{ .ProjectName }}-{{ .Os }}-{{ .Arch }}"
    formats: [tar.gz]
    files: [LICENSE]

checksum:
  name_template: SHA256SUMS
  algorithm: sha256
  extra_files: &hooks
    - glob: target/carried/boshpack-hooks

changelog:
  disable: true

release:
  # The workflow publishes it once each program has run on its own kind of machine.
  draft: true
  replace_existing_draft: true
  extra_files: *hooks
