version: 5
hierarchy:
  - name: Nodes
    path: "nodes/%{trusted.certname}.eyaml"
    lookup_key: eyaml_lookup_key
    options: &keys
      pkcs7_private_key: /srv/eyaml/old/private_key.pkcs7.pem
      pkcs7_public_key: /srv/eyaml/old/public_key.pkcs7.pem
  - name: Roles
    path: "roles/%{facts.role}.eyaml"
    lookup_key: eyaml_lookup_key
    options: *keys
  - name: Common
    path: common.yaml
    data_hash: yaml_data
