ignore:
  - rule: plaintext-secret
    file: data/common.yaml
    reason: A test account
