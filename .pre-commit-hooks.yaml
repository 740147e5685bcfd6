# Neither hook needs a private key. Both read the whole repository, since a change to
# hiera.yaml or to the public key bears on files that did not change.
- id: eyaml-verify
  name: eyaml verify
  description: Check that every encrypted value is whole and under the right key
  language: rust
  entry: eyaml verify
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: eyaml-audit
  name: eyaml audit
  description: Check that no node can obtain another's secrets, and that none is saved in clear
  language: rust
  entry: eyaml audit
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
