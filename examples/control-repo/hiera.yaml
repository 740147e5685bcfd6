---
version: 5

defaults:
  datadir: data
  data_hash: yaml_data

hierarchy:
  - name: "Node secrets"
    path: "nodes/%{trusted.certname}.eyaml"
    lookup_key: eyaml_lookup_key
    options: &keys
      pkcs7_private_key: /etc/puppetlabs/puppet/eyaml/private_key.pkcs7.pem
      pkcs7_public_key: /etc/puppetlabs/puppet/eyaml/public_key.pkcs7.pem

  - name: "Role secrets"
    path: "roles/%{facts.role}.eyaml"
    lookup_key: eyaml_lookup_key
    options: *keys

  - name: "Operating system"
    path: "os/%{facts.os.family}.yaml"

  - name: "Common"
    path: "common.yaml"
