package schedules

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/tomlfile"
)

//go:embed builtin/*.toml
var builtin embed.FS

const (
	none        = "none"
	fileVersion = 1
)

// builtinNames returns the names of the built-in schedules.
func builtinNames() []string {
	files, _ := fs.Glob(builtin, "builtin/*.toml") // the pattern is valid
	for i, file := range files {
		files[i] = strings.TrimSuffix(path.Base(file), ".toml")
	}
	return files
}

// Parse reads a schedule from one of
//
//   - the name of a built-in, or "none" for no structured training;
//   - the path of a TOML file with a [[phase]] table for each [Phase];
//   - inline phases, such as "top1:6:gain=2,unpruned:40steps:solver=expansion:rate=1e-4".
//
// Letter case does not matter in names. [Solvers.Check] tells whether the levels exist.
func Parse(spec string) (Schedule, error) {
	name := strings.ToLower(strings.TrimSpace(spec))
	if name == none {
		return Schedule{}, nil
	}
	if content, err := builtin.ReadFile("builtin/" + name + ".toml"); err == nil {
		return parseFile(name, string(content))
	}
	if _, err := os.Stat(spec); err == nil || strings.HasSuffix(name, ".toml") {
		text, err := fileio.ReadText(spec)
		if err != nil {
			return nil, err
		}
		return parseFile(spec, text)
	}
	if !strings.Contains(name, ":") {
		return nil, fmt.Errorf("%q is not a schedule: give LEVEL:EPOCHS,..., a TOML file, or one of %s",
			spec, strings.Join(builtinNames(), ", "))
	}
	return parseInline(name)
}

func parseFile(name, text string) (Schedule, error) {
	var file struct {
		Version int     `toml:"version"`
		Phases  []Phase `toml:"phase"`
	}
	if err := tomlfile.Decode(text, fileVersion, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(file.Phases) == 0 {
		return nil, fmt.Errorf("%s has no [[phase]]", name)
	}
	for i := range file.Phases {
		if err := file.Phases[i].normalise(); err != nil {
			return nil, fmt.Errorf("%s, phase %d: %w", name, i+1, err)
		}
	}
	return file.Phases, nil
}

func parseInline(spec string) (Schedule, error) {
	var schedule Schedule
	for text := range strings.SplitSeq(spec, ",") {
		phase, err := parsePhase(strings.Split(strings.ReplaceAll(text, " ", ""), ":"))
		if err != nil {
			return nil, fmt.Errorf("phase %q: %w", text, err)
		}
		schedule = append(schedule, phase)
	}
	return schedule, nil
}

func parsePhase(fields []string) (Phase, error) {
	if len(fields) < 2 {
		return Phase{}, errors.New("write it as LEVEL:EPOCHS")
	}
	p := Phase{Level: fields[0]}
	length := &p.Epochs
	count, inSteps := strings.CutSuffix(fields[1], "steps")
	if inSteps {
		length = &p.Steps
	}
	var err error
	if *length, err = strconv.Atoi(count); err != nil {
		return p, fmt.Errorf("%q is not a length such as 3 or 40steps", fields[1])
	}
	for _, option := range fields[2:] {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "solver":
			p.Solver = value
		case "rate":
			p.Rate, err = strconv.ParseFloat(value, 64)
		case "margin":
			p.Margin, err = strconv.ParseFloat(value, 64)
		case "gain":
			p.Gain, err = strconv.ParseFloat(value, 64)
		default:
			err = errors.ErrUnsupported
		}
		if err != nil {
			return p, fmt.Errorf("%q is none of solver=NAME, rate=NUMBER, margin=NUMBER and gain=PERCENT", option)
		}
	}
	return p, p.normalise()
}
