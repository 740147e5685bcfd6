# Each class is compiled by itself. Puppet refuses those whose names start with `fails`. Each value
# is wholly known unless it holds a secret, and each secret is sure, but in those that start with `vague`.
class s {}
class s::empty {}
define s::show ($value = undef, $extra = 'default', String $label = $title) {}
type S::Port = Integer[1, 65535]

class s::operators {
  s::show { 'a': value => [1 + 2 * 3, 7 / -2, -7 % 3, 1 << 4, 2.5 * 2, '3' + 1, 'a' < 'B', 'A' == 'a', 1 == 1.0] }
  s::show { 'b': value => [[1, 2] + [3], [1, 2] + 3, [1] << [2], [1, 2, 3] - [2], {a => 1} + {b => 2}, {a => 1, b => 2} - 'a'] }
  s::show { 'c': value => ['a' in ['A'], 'b' in 'abc', /^x/ in ['xy'], String in [1], 'k' in {k => 1}, undef in 'a', !undef] }
  s::show { 'd': value => ['hello'[1], 'hello'[1, 3], 'hello'[-3, -2], [1, 2, 3][-1], [1, 2, 3][1, 5], {a => 1, b => 2}['a', 'x'], [1][4]] }
  s::show { 'e': value => "${[1, 'a', undef]} ${{a => [true]}} ${0.5 * 2} ${/x/} ${File['/a']} ${Sensitive('x')}" }
  [$x, [$y, $z]] = [1, [2, 3]]
  [$p, $q] = {q => 5, p => 4}
  s::show { 'f': value => [$x, $y, $z, $p, $q, *[6, 7], true and undef, false or 'x'] }
}

class s::branches {
  $a = 'web12' ? { /^([a-z]+)(\d+)$/ => "${2}-${1}", default => 'none' }
  if 'ab' =~ /(a)(x)?/ { $b = [$0, $1, $2] } else { $b = 0 }
  case [1, 'X'] { [Integer, /y/]: { $c = 1 } default: { $c = 2 } [default, 'x']: { $c = 3 } }
  case 'b' { *['a', 'b']: { $d = 1 } }
  $e = unless $facts['nothing'] { 'absent' } else { 'present' }
  s::show { 'a': value => [$a, $b, $c, $d, $e, $1, $::kernel, $trusted['hostname'], $module_name, $title] }
}

class s::types {
  $tests = [
    80 =~ S::Port, 0 =~ S::Port, undef =~ Optional[String], '' =~ String[1], 'a' =~ Enum['A'], 'a' =~ Pattern['^a', /b/],
    [1, 'a'] =~ Tuple[Integer, String], [1, 2] =~ Array[Integer, 3], {a => 1} =~ Hash[String, Integer, 1, 1],
    {a => 1} =~ Struct[{a => Integer, Optional[b] => String, c => Optional[String]}], {x => 1} =~ Struct[{}],
    Sensitive('a') =~ Sensitive[String], 1.5 =~ Variant[Integer, Boolean], {a => [1, undef]} =~ Data, undef =~ NotUndef,
    lookup('pw') =~ String, lookup('sensitive') =~ String,
  ]
  s::show { 'a': value => $tests }
  s::show { 'b': value => [Integer('0x1f'), Float('1.5'), Boolean('yes'), String(1), Array(1, true), Array({a => 1}), Hash([[a, 1]])] }
}

class s::functions {
  s::show { 'a': value => ['Ab'.downcase, 'ab'.capitalize, ' a '.strip, "a\n".chomp, 'a,b,,'.split(','), 'abc'.split(''), [1, [2]].join('-')] }
  s::show { 'b': value => [regsubst('a1b22', '(\d+)', '<\1>', 'G'), regsubst('AB', 'a', 'x', 'I'), 'a1'.match(/([a-z])(\d)/), sprintf('%s-%03d%%', 'a', 7)] }
  s::show { 'c': value => [['1.10', '1.9'], ['1.0', '1.0.1'], ['2', '10'], ['1.01', '1.1'], ['1-a', '1.a'], ['9', '9']].map |$v| { versioncmp($v[0], $v[1]) } }
  s::show { 'd': value => [{a => 1}.keys, {a => 1}.values, [2, 1].sort, [1, 1].unique, [[1], 2].flatten, 'abc'.length, ''.empty, max(1, 3), abs(-2)] }
  s::show { 'e': value => [$facts.dig('os', 'release', 'major'), $facts.get('os.nothing', 'x'), getvar('facts.os.name'), defined('$kernel'), defined('$nothing')] }
  s::show { 'f': value => [defined(S::Show['a']), defined(S::Show['z']), defined('s::empty'), defined(Class['s::empty']), S::Show['a']['value'][0]] }
}

class s::lambdas {
  s::show { 'a': value => [[1, 2, 3].map |$i, $v| { $i * $v }, {a => 1, b => 2}.filter |$k, $v| { $v > 1 }, [1, 2, 3].reduce(10) |$m, $v| { $m + $v }] }
  s::show { 'b': value => [[1, 2, 3].map |$v| { if $v == 2 { next(0) } $v }, [1, 2, 3].map |$v| { if $v == 2 { break() } $v }, 3.map |$v| { $v }] }
  s::show { 'c': value => [undef.lest || { 1 }, 2.then |$v| { $v + 1 }, with(1, 2) |$a, *$b| { $b }, [1, 2].any |$v| { $v > 1 }, [1, 2, 3].slice(2)] }
  s::show { 'd': value => [s::early(true), s::early(false), [1, 2, 3].partition |$v| { $v > 1 }, {a => 1}.map |$pair| { $pair }] }
}

class s::parameters ($from_data, $passed = 1, $nulled = 'default', $undef_passed = 'default', $derived = "${nulled}!") {}
class s::passes { class { 's::parameters': passed => 'given', undef_passed => undef } }

class s::base { $zone = 'base'  $own = 1  file { '/base': mode => '0644' } }
class s::child ($port = $own) inherits s::base {
  File['/base'] { mode => '0600' }
  s::show { 'a': value => [$zone, $s::child::zone, $s::base::own, lookup('of_scope')] }
}

class s::resources {
  File { owner => 'root', mode => '0644' }
  file { default: group => 'adm'; ['/a', '/b']: mode => undef; '/c': * => {content => 'c', group => 'c'} }
  include s::inner
  @user { 'virtual': groups => ['ops'] }
  @user { ['unused', 'realised']: }
  @s::show { 'tagged': tag => 'pick' }
  User <| groups == 'ops' |> { groups +> 'more', shell => '/bin/sh' }
  S::Show <| tag == 'pick' |>
  realize(User['realised'])
  create_resources('s::show', {x => {value => 1}, y => {extra => 2}}, {value => 0})
  Resource['notify'] { 'indirect': }
  lookup('classes').include
}
class s::inner { file { '/inner': } }

class s::secrets {
  $users = lookup('users')
  s::show { 'entry': value => $users['ann']['password'] }
  s::show { 'beside': value => [$users['bob']['uid'], $users.keys, $users.length] }
  s::show { 'replaced': value => $users + {ann => 'gone'} }
  s::show { 'text': value => "a${lookup('pw')}b", extra => lookup('url') }
  s::show { "title-${lookup('other')}": }
  s::show { 'wrapped': value => lookup('aliased'), extra => lookup('sensitive').unwrap }
  s::show { 'redacted': value => "${lookup('sensitive')}", extra => lookup('lost') }
  s::show { 'lookups': value => [lookup(['none', 'pw']), lookup('none', undef, undef, 1), lookup('other', {override => {other => 2}}), lookup('users.bob.uid')] }
  $users.each |$name, $user| { user { $name: * => $user } }
}

class s::templates {
  $pw = lookup('pw')
  $other = lookup('other')
  $sensitive = lookup('sensitive')
  $users = lookup('users')
  $off = false
  s::show { 'a': value => inline_epp("<%- | \$n = 2 | -%>\n <%- [1, \$n].each |\$i| { -%>\n<%= \$i %><%# no %>,<% } %><%% %%>") }
  s::show { 'b': value => inline_epp('<% if $off { %><%= $pw %><% } else { %><%= $other %><% } %>') }
  s::show { 'c': value => inline_epp('<%= $x %>', {x => $sensitive, unused => $pw}) }
  s::show { 'd': value => inline_template('<% if @off %><%= @pw %><% else %><%= @other.strip %><% end %>') }
  s::show { 'e': value => inline_template('<%= @sensitive %>'), extra => inline_template('<%= @sensitive.unwrap %>') }
  s::show { 'f': value => inline_template('<% @users.sort.each do |name, user| %><%= user["password"] if name == "bob" %><% end %>') }
  s::show { 'g': value => inline_template('<%= scope.call_function("lookup", ["pw"]) %><%= scope["s::templates::other"] %>') }
  s::show { 'h': value => inline_template('<%= @fqdn.split(".")[1] %> <%= @facts["os"]["name"].downcase %> <%= "#{@off}!" %>') }
}

class s::template_idioms {
  $pw = lookup('pw')
  $other = lookup('other')
  $users = lookup('users')
  s::show { 'a': value => inline_template('<% all = ["x"]; all << @pw; all.push("y") if @other %><%= all * " " %>') }
  s::show { 'b': value => inline_template('<% out = ""; %w[ann bob].each { |name| out << @users[name]["password"] } %><%= out %>') }
  s::show { 'c': value => inline_template('<% require "json" %><%= { "a" => @pw, "b" => @other }.values_at("b").join %>') }
  s::show { 'd': value => inline_template('<%= "pw=%s" % @pw %>'), extra => inline_template('<%= sprintf("%s-%03d", "a", 7) %>') }
  s::show { 'e': value => inline_template('<%= @users.values.find { |user| user["uid"] == 2 }["password"] %>') }
  s::show { 'f': value => inline_template('<%= [["b", @pw], ["a", @other]].sort_by { |pair| pair[0] }.first[1] %>') }
}

class s::vague_branches {
  if fqdn_rand(2) == 0 { $a = lookup('pw')  include s::inner } else { $a = lookup('other') }
  s::show { 'a': value => $a }
  include s::inner
  if defined(File['/inner']) { s::show { 'b': value => s::early(fqdn_rand(2) == 0) } }
  case fqdn_rand(2) { 0, 1: { s::show { 'c': value => lookup('pw') } } default: { fail('never') } }
}
class s::vague_return {
  if fqdn_rand(1) == 0 { return() }
  s::show { 'never': value => lookup('pw') }
}
class s::vague_names {
  $p = ['p'][fqdn_rand(1)]
  $unknown = inline_template('<%= %q(p) %>')
  s::show { 'a': value => lookup("${p}w"), extra => lookup("${unknown}w") }
  include "s::em${unknown}ty"
  create_resources('user', lookup('users').filter |$name, $user| { $name =~ Regexp("^a|${unknown}") })
}
class s::vague_ruby {
  $pw = lookup('pw')
  s::show { 'a': value => inline_template('<% all = [] ; same = all ; all << @pw %><%= same.first %>') }
  s::show { 'c': value => inline_template('<% all = [] ; [all].each { |same| all << @pw %><%= same.first %><% } %>') }
  s::show { 'd': value => inline_template('<% all = [[]] ; inner = all[0] ; inner << @pw %><%= all.join %>') }
  s::show { 'e': value => inline_template('<% all = [] ; [1].each { all << @pw } if rand(1) == 0 %><%= all.join %>') }
  s::show { 'b': value => inline_template('<%= scope.lookupvar("p" + "w") %>') }
}

class s::fails_fail { [1].each |$v| { fail('no') } }
class s::fails_type { s::show { 'a': label => 1 } }
class s::fails_sensitive { s::show { 'a': label => lookup('sensitive') } }
class s::fails_selector { $a = 1 ? { 2 => 3 } }
class s::fails_lookup { lookup('none') }
class s::fails_parameter ($needed) {}
class s::fails_class { include s::none }
class s::fails_twice { file { '/a': } file { '/a': } }
class s::fails_index { $a = $facts['nothing']['more'] }
class s::fails_unknown_parameter { s::show { 'a': colour => 1 } }
