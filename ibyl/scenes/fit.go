// Package scenes fits a pruner on CRFs that are read from files. [Fit] is the command ibyl fit.
package scenes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/schedules"
)

// A Scene is a CRF that has not been read yet.
type Scene struct {
	Name  string
	Files []string // that Read depends on, and no output may replace
	Read  func(context.Context) (*crf.Model, error)
}

// Fitting says how to fit pruners.
type Fitting struct {
	// Solver names the base solver. If it is empty, that is fastpd, or expansion for scenes that fastpd cannot take.
	Solver     string
	Iterations int

	// Options are those of [ibyl.Fit], but a pruner is fitted for each of Lambdas in place of Options.Lambda.
	Options ibyl.Options
	Lambdas []float64
}

// Fitted is the outcome of [Fit].
type Fitted struct {
	Pruners  []*ibyl.Pruner // one for each λ
	Base     crf.Solver     // that they were fitted with
	Seconds  float64        // of fitting, without reading
	Warnings []string
}

// Check reports a fault in the settings.
func (f Fitting) Check() error {
	if f.Solver == "" {
		f.Solver = "fastpd"
	}
	if _, err := schedules.NewSolver(f.Solver, f.Iterations); err != nil {
		return usage.Mark(err)
	}
	if k := slices.IndexFunc(f.Lambdas, func(lambda float64) bool { return !(lambda > 0) || math.IsInf(lambda, 1) }); k >= 0 {
		return usage.Errorf("`lambda` is %v, and must be a positive number such as 1", f.Lambdas[k])
	}
	if len(f.Lambdas) == 0 {
		return usage.Errorf("give at least one `lambda`")
	}
	if scales := f.Options.Scales; scales != 0 && (scales < 2 || scales > ibyl.MaxScales) {
		return usage.Errorf("`scales` must be from 2 to %d", ibyl.MaxScales)
	}
	return nil
}

// Files returns all that the scenes read.
func Files(scenes []Scene) (files []string) {
	for _, scene := range scenes {
		files = append(files, scene.Files...)
	}
	return files
}

// Fit fits pruners on the scenes. If out is not empty, it writes the first to that file, which must not be an input, nor a file of another kind.
func Fit(ctx context.Context, scenes []Scene, f Fitting, out string) (*Fitted, error) {
	if err := f.Check(); err != nil {
		return nil, err
	}
	if err := (fileio.Plan{Reads: Files(scenes), Writes: []string{out}}).Check(); err != nil {
		return nil, err
	}
	if info, err := os.Stat(out); err == nil && info.Size() > 0 && !strings.EqualFold(filepath.Ext(out), ".json") {
		if _, err := ibyl.ReadFile(out); err != nil {
			return nil, usage.Errorf("%s exists, and is no pruner; choose another name", out)
		}
	}
	fitted, models := new(Fitted), make([]*crf.Model, len(scenes))
	for k, scene := range scenes {
		m, err := scene.Read(ctx)
		if err != nil {
			return nil, err
		}
		models[k] = m
	}
	solvers := []string{f.Solver}
	if f.Solver == "" {
		solvers = []string{"fastpd", "expansion"}
	}
	var err error
	began := time.Now()
	for _, name := range solvers {
		fitted.Base, _ = schedules.NewSolver(name, f.Iterations) // Check has made one
		if fitted.Pruners, err = ibyl.FitEach(ctx, models, fitted.Base, f.Options, f.Lambdas); !errors.Is(err, crf.ErrTerms) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	fitted.Seconds = time.Since(began).Seconds()
	for k, m := range models {
		if fitted.Pruners[0].Suits(m) != nil {
			fitted.Warnings = append(fitted.Warnings, fmt.Sprintf("%s is unlike the other scenes; a pruner works best on one kind of model", scenes[k].Name))
		}
	}
	if out == "" {
		return fitted, nil
	}
	return fitted, fitted.Pruners[0].WriteFile(out)
}
