package config

import (
	"reflect"
	"testing"
)

func TestAnEnvCarriesWhatItsProcessPassesOn(t *testing.T) {
	if got, want := (Env{}).WithInherited().Inherited(), OwnInherited(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for entry, want := range map[string]uint32{"": 0o022, `{"umask":63}`: 0o077, `{"umask":0}`: 0, "junk": 0o022} {
		if got := (Env{InheritedVariable + "=" + entry}).Umask(); uint32(got) != want {
			t.Errorf("%q gave the umask %o", entry, got)
		}
	}
}

func TestShortfallNamesOnlyWhatCannotBeRaisedAndMatters(t *testing.T) {
	const none = 1<<64 - 1
	wanted := &Inherited{Nice: -5, Limits: map[string]Limit{"nofile": {65536, 1 << 20}, "fsize": {none, none}, "core": {none, none}}}
	for _, c := range []struct {
		host Inherited
		want string
	}{
		{Inherited{Limits: map[string]Limit{"nofile": {64, 4096}, "fsize": {1, none}, "core": {0, 0}}}, ""},
		{Inherited{Nice: 10}, "niceness 10"},
		{Inherited{Limits: map[string]Limit{"nofile": {64, 64}, "fsize": {512, 512}}}, "fsize limited to 512, nofile limited to 64"},
	} {
		if got := c.host.Shortfall(wanted); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.host, got, c.want)
		}
	}
}
