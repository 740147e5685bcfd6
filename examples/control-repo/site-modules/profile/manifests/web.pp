class profile::web (
  Sensitive[String] $api_token,
) {
  file { '/etc/web.token':
    content => $api_token,
    mode    => '0600',
  }
}
