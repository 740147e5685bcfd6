name: Test

on:
  pull_request:
  push:
    branches: [main]
  # An advisory can appear with no change of ours.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    # The oracles are Debian 12's packages. Some run with no network, which takes `unshare`.
    container:
      image: rust:1.95-bookworm
      options: --cap-add SYS_ADMIN
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup component add clippy rustfmt
      - run: scripts/test

  macos:
    runs-on: macos-26
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Run the quick tests, with Homebrew's OpenSSL
        run: cargo test --locked --no-default-features --no-fail-fast --test cli

  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo install --locked cargo-audit
      - run: cargo audit
