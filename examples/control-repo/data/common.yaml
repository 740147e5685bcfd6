---
lookup_options:
  '^profile::.*(password|token)$':
    convert_to: Sensitive

classes:
  - profile::base
