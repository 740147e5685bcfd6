# The hard spots of the grammar. Puppet's parser and ours must build the same tree from this.
$a = 1 + 2 * 3 - -4 / 5 % 6 << 1
$b = !$a in [1, 0x1F, 017, 1.5, 2e3] and $a == 1 or $a != 2 and $a <= 3
$c = $a / 2 + $b[0] / 3
$d = $a =~ /^a\/b\\/ and $a !~ /[#'"]/
$e = $a == 1 ? { true => 'x', /y/ => $1, default => undef, }
$f = $a and $b ? { String[1] => 1, default => 2 }
$g = "plain $a ${b} ${::c} ${d[0]['x']} ${e.upcase} ${f($a)} ${$a + 1} $1 ${2} $ \$a \u00e9 \u{1F600}\t\q"
$h = "outer ${join(["inner ${a}", '}'], "-")} ${if $a { 'x' } else { 'y' }} ${type} $a::b::c: $::d"
$i = 'it\'s \\ \n $a'
[$j, $k] = [{ 'a' => 1, type => function }, [a => 1, b => 2], *$b]
$l = $b [1]
$m = f(@(ONE), @("TWO"/L$)) + 1
    raw ${a} \n
    | ONE
    joined \
    line ${a} \$b
      indented
    |- TWO
$n = @(END:json)
{"a": 1}
END
/* a comment
   over lines */
$o = $facts['a'].map |Integer $x, $y = 2| { $x }.filter |$x| { $x > 1 }.join(',')
$p = if $a { 1 } elsif $b { 2 } elsif $c { } else { 3 }
$q = Sensitive.new('x').unwrap
$r = Integer[1, 2]($a, radix => 10)
($a)
unless $a { notice 'x' } else { notice('y'); fail 'z' }
case $a {
  'x', 'y': { include a, b::c }
  /z/: { }
  Array[String]: { contain ::d }
  default: { require e-f }
}
file { '/a': ensure => present, unless => 1, * => $h; ['/b', '/c']: ; default: mode => '0644', }
-> class { 'a': }
~> Service['x'] <- Package['y']
@user { 'a': }
@@host { $a: ip => $b }
File { owner => root }
File['/a'] { group +> 'b' }
User <| title == 'a' and tag != b |> { shell => 'c' }
Host <<| |>>
type A::B = Variant[Sensitive[String], Struct[{ a => Optional[Integer] }]]
function a::f(String $x) >> String { $x }
define a::d ($x, Optional[Hash] $y = {},) { }
class a::c
(
  Sensitive[String] $x = lookup('k'),
) inherits a::params {
  $a.each |$v| { notify { $v: } }
}
node 'a.example.com', b.example.com, /^c\d+$/, { $role = 'x' }
node default { }
