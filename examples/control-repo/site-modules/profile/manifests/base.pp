class profile::base (
  Array[String] $packages = [],
) {
  package { $packages:
    ensure => installed,
  }
}
