---
profile::base::packages:
  - chrony
  - vim-enhanced
