---
profile::base::packages:
  - chrony
  - vim-nox
