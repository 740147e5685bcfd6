# Every option that the first release reads from a config file, but for those that choose the input.
pkcs7_private_key: [~/../old/private_key.pkcs7.pem, ~/../new/private_key.pkcs7.pem]
pkcs7_public_key: ~/../old/public_key.pkcs7.pem
pkcs7_keysize: 2048
pkcs7_subject: /CN=example
pkcs7_digest: SHA256
encrypt_method: pkcs7
output: string
label: labelled
verbose: no
trace: false
quiet: off
no_preamble: true
gpg_always_trust: false
gpg_gnupghome: ~/.gnupg
gpg_recipients: ops@example.com
gpg_recipients_file: ~/recipients
# Another plugin's option.
kms_key_id: alias/puppet
