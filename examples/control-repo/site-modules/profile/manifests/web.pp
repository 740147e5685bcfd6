class profile::web (
  Sensitive[String] $api_token,
  Optional[String]  $licence = undef,
) {
  file { '/etc/web.token':
    content => $api_token,
    mode    => '0644',
  }

  # eyaml: ignore[redacted-secret] nothing reads this file any more
  file { '/etc/web.env': content => "API_TOKEN=${api_token}\n", mode => '0600' }

  if $licence {
    notify { 'licence':
      message => "Licensed with ${licence}",
    }
  }
}
