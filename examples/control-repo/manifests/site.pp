node /^db\d+\.example\.com$/ {
  include role::db
}

node /^web\d+\.example\.com$/ {
  include role::web
}

node default {
  lookup('classes', Array[String], 'unique', []).include
}
