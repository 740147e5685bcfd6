name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest glibc on offer, so that the binaries run on more systems.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      NAME: eyaml-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --locked --release
      - run: scripts/check-install target/release/eyaml
      - name: Make the archive
        run: |
          mkdir -p dist "$NAME/completions"
          cp -R target/release/eyaml README.md ARCHITECTURE.md LICENSE docs "$NAME/"
          for shell in bash zsh fish; do
            target/release/eyaml completions "$shell" > "$NAME/completions/eyaml.$shell"
          done
          target/release/eyaml man --out-dir "$NAME/man"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - name: Make the Debian package
        if: runner.os == 'Linux'
        run: scripts/build-deb && cp target/*.deb dist/
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- * > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- *
        env:
          GH_TOKEN: ${{ github.token }}
