name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        include:
          # An old glibc, so that the binaries run on more systems.
          - {runner: ubuntu-24.04, image: "rust:1.95-bullseye", target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, image: "rust:1.95-bullseye", target: aarch64-unknown-linux-gnu}
          - {runner: macos-26, target: aarch64-apple-darwin}
          - {runner: macos-26-intel, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --locked --release
      - run: scripts/check-install target/release/eyaml
      - run: scripts/build-archive target/release/eyaml "dist/eyaml-$GITHUB_REF_NAME-$TARGET.tar.gz"
        env:
          TARGET: ${{ matrix.target }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist

  debian:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/build-deb
      - run: scripts/check-install target/release/eyaml
      - uses: actions/upload-artifact@v6
        with:
          name: debian-${{ matrix.runner }}
          path: target/*.deb

  publish:
    needs: [archive, debian]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum -- * > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- *
        env:
          GH_TOKEN: ${{ github.token }}
