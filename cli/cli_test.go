package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

// call runs the program as a user would.
func call(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = Program{Stdout: &out, Stderr: &errs}.Run(t.Context(), args)
	return status, out.String(), errs.String()
}

// callJSON runs a command that must succeed, and decodes its result.
func callJSON[Result any](t *testing.T, args ...string) (result Result) {
	t.Helper()
	status, stdout, stderr := call(t, append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &result); status != 0 || err != nil {
		t.Fatalf("%q ended with status %d and printed %q, %q", args, status, stdout, stderr)
	}
	return result
}

// wantRefusal runs a command that must fail with the given status, and with a last line that holds the cause.
func wantRefusal(t *testing.T, wantStatus int, cause string, args ...string) {
	t.Helper()
	status, stdout, stderr := call(t, args...)
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	if last := lines[len(lines)-1]; status != wantStatus || stdout != "" || !strings.HasPrefix(last, "liftcrf: ") || !strings.Contains(last, cause) {
		t.Errorf("%q ended with status %d and printed %q, %q; want status %d and %q", args, status, stdout, stderr, wantStatus, cause)
	}
}

func TestWrongCalls(t *testing.T) {
	wantRefusal(t, 2, "Did you mean this? version", "versoin")
	wantRefusal(t, 2, "unknown flag: --jsno", "version", "--jsno")
	wantRefusal(t, 2, "--threads", "version", "--threads", "-1")
	wantRefusal(t, 2, "KEY=VALUE", "version", "--set", "json")
	wantRefusal(t, 2, `no setting "rate"`, "version", "--set", "rate=1")
}

func TestASecondPathOrListIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"predict l.png r.png -o a.pfm --out=b.npy":             "--out takes one value, and is given both a.pfm and b.npy",
		"--threads 1 predict --data a --fast --data b -o maps": "--data takes one value",
		"eval --pred a --pred-holes -1 --pred-holes 0":         "--pred-holes takes one value",
		"train --schedule ground:2 --schedule blocks2:2":       "--schedule takes one value",
		"train --val-list a --val-list b":                      "--val-list takes one value",
		"flow l.png r.png -o a.flo -o b.png":                   "",
		"solve a.npz -o a.npy -o a.npy --solver a --solver b":  "",
	} {
		if status, _, stderr := call(t, strings.Fields(args)...); strings.Count(stderr, "takes one") != min(len(want), 1) || !strings.Contains(stderr, want) || status == 0 {
			t.Errorf("%s printed %q, want %q", args, stderr, want)
		}
	}
}

func TestSetReachesFlags(t *testing.T) {
	if _, stdout, _ := call(t, "version", "--set", "JSON=true"); !json.Valid([]byte(stdout)) {
		t.Errorf("got %q, want JSON", stdout)
	}
	if v := callJSON[versionResult](t, "version"); v.Version == "" || v.Kernels == "" {
		t.Errorf("got %+v", v)
	}
}

func TestEachCommandHasAnExample(t *testing.T) {
	for _, command := range (&app{}).rootCommand().Commands() {
		for _, leaf := range append(command.Commands(), command) {
			if !leaf.HasSubCommands() && !strings.Contains(leaf.Example, "liftcrf "+command.Name()) {
				t.Errorf("the help of %s has no example", leaf.CommandPath())
			}
		}
	}
}
