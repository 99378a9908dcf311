package tomlfile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/internal/memtest"
)

type settings struct {
	Version    int      `toml:"version"`
	CrossCheck bool     `toml:"cross_check"`
	Paths      []string `toml:"paths"`
	Term       struct {
		Weight float64 `toml:"weight"`
		Name   string  `toml:"name"`
	} `toml:"term"`
}

const paths = `['My Data/TRUE', "A \" # B", """C " D""", '''E ' F''']`

const text = "version = 1 # it's NEW\ncross_check = true\npaths = PATHS\n[term]\nweight = 1e-2\n"

func TestLetterCaseCountsOnlyInStrings(t *testing.T) {
	want := settings{Version: 1, CrossCheck: true, Paths: []string{"My Data/TRUE", `A " # B`, `C " D`, "E ' F"}}
	want.Term.Weight = 0.01
	for _, variant := range []string{
		text, strings.ReplaceAll(text, "true", "True"), strings.ReplaceAll(text, "\n", " \r\n\r\n"),
		strings.Replace(strings.ToUpper(text), "PATHS", "Paths", 1),
	} {
		var got settings
		if err := Decode(strings.Replace(variant, "PATHS", paths, 1), 1, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v (%v)", variant, got, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for cause, text := range map[string]string{
		`line 2: there is no setting "term.wieght"`: "[term]\nwieght = 1",
		"format version 2":                          "VERSION = 2\nnovelty = 1",
		"cross_check":                               "cross_check = true\nCross_Check = false",
		"of type bool":                              "cross_check = 'yes'",
		"a Windows path in single quotes":           `paths = ["C:\Users\data"]`,
		"too large":                                 strings.Repeat("\n", largest+1),
		"line 1":                                    "paths = " + strings.Repeat("[", largest-10),
	} {
		if err := Decode(text, 1, &settings{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func TestSet(t *testing.T) {
	var s settings
	for _, assignment := range []string{"Cross-Check=TRUE", "term.weight=2", `term.name=C:\It's = Mine`} {
		if err := Set(assignment, &s); err != nil {
			t.Error(err)
		}
	}
	if !s.CrossCheck || s.Term.Weight != 2 || s.Term.Name != `C:\It's = Mine` {
		t.Errorf("got %+v", s)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(strings.Replace(text, "PATHS", paths, 1))
	f.Add("term.name=x")
	f.Fuzz(func(t *testing.T, text string) {
		memtest.Within(t, 4<<20+4000*len(text), func() {
			_, _ = Decode(text, 1, &settings{}), Set(text, &settings{})
		})
		if got := lowered(text); !strings.EqualFold(got, text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func TestTabsAndUnusualSpacesCountOnlyInStrings(t *testing.T) {
	for _, space := range []string{"\t", "\u00a0", "\u2009", "\u202f", "\u3000", "\u200b", "\ufeff"} {
		var got struct {
			Name  string
			Sizes []int
		}
		err := Decode(strings.ReplaceAll("~name~=~'a~b'~\n~\nsizes~=~[1,~2]~#~note", "~", space), 1, &got)
		if err != nil || got.Name != "a"+space+"b" || len(got.Sizes) != 2 {
			t.Errorf("%q gives %+v, %v", space, got, err)
		}
	}
}

func TestCurlyQuotesEncloseAString(t *testing.T) {
	var got struct{ Name, Note string }
	if err := Decode("name = “Our Set”\nnote = 'a “b”'", 1, &got); err != nil || got.Name != "Our Set" || got.Note != "a “b”" {
		t.Errorf("got %+v, %v", got, err)
	}
}
