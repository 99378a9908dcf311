package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// truthExtensions are in order of preference, as imagefile.Extensions are.
var truthExtensions = []string{".pfm", ".npy", ".png", ".pgm", ".tif", ".tiff", ".bmp"}

// A builder makes a set of the chosen groups.
type builder struct {
	*Source
	options dataset.Options
	files   []*candidate
	set     *dataset.Set

	preparer dataset.Preparer
	rigs     map[string]*camera.Reader // of the calibrations that lie beside the images, by their folder

	kept             map[string]bool // the set's files
	problems, doubts tallies
}

func (b *builder) keep(paths ...string) {
	for _, path := range paths {
		if !b.kept[path] {
			b.kept[path], b.set.Files = true, append(b.set.Files, b.shown(path))
		}
	}
}

func (b *builder) finish() *dataset.Set {
	const most = 20
	for _, doubt := range b.doubts {
		b.warnings = append(b.warnings, doubt.String())
	}
	if more := len(b.warnings) - most; more > 0 {
		b.warnings = append(b.warnings[:most], fmt.Sprintf("%s raises %d more warnings of these kinds", b.name, more))
	}
	b.set.Warnings = b.warnings
	if _, onDisk := b.Source.files.(diskFS); !onDisk {
		b.set.Files = nil
	}
	return b.set
}

// A listed pair is the left image of a pair, with its row.
type listed struct {
	image
	*Row
}

func (b *builder) build(groups []*group) error {
	b.kept, b.preparer, b.rigs = map[string]bool{}, b.options.Capture.Preparer(), map[string]*camera.Reader{}
	var pairs []listed
	var layouts []string
	for _, g := range groups {
		for _, left := range g.pairs {
			pairs = append(pairs, listed{left, g.Row})
		}
		if g.pairs != nil && !slices.Contains(layouts, g.Name) && !slices.Contains(layouts, g.Joins) {
			layouts = append(layouts, g.Name)
		}
	}
	if err := b.checkLone(groups, pairs != nil); err != nil {
		return err
	}
	slices.SortFunc(pairs, func(p, q listed) int {
		if p.Scenes {
			return p.position - q.position
		}
		return cmp.Compare(fileio.NameKey(p.stem), fileio.NameKey(q.stem))
	})
	b.set.Layout = strings.Join(layouts, " and ")
	region, err := b.region(pairs)
	if err != nil {
		return err
	}
	namedApart := slices.ContainsFunc(pairs, func(p listed) bool { return TrainingName.MatchString(b.withinSet(p)) })
	all := make([]Files, len(pairs))
	for i, p := range pairs {
		if all[i], err = b.filesOf(p, region); err != nil {
			return err
		}
	}
	unused, misplaced := b.unusedTruth(groups, region), b.misplacedTruth(groups)
	for i, p := range pairs {
		files := all[i]
		if files.Truth == nil && !files.SkipTruth {
			files.doubt = cmp.Or(files.doubt, b.misnamed(p, unused), misplaced)
		}
		if files.Truth != nil && p.Parts != nil {
			b.set.Region = region
		}
		entry := files.Entry(p.name)
		entry.Test = b.inTestPart(p) || namedApart && TestName.MatchString(b.withinSet(p)) || files.Truth != nil && b.besideTraining(p.root)
		b.set.Entries = append(b.set.Entries, entry)
	}
	if b.problems != nil {
		return errors.New(b.problems[0].String())
	}
	return nil
}

// testFolder matches the names that data sets give the parts that they hold out, such as Middlebury's testQ.
var testFolder = regexp.MustCompile(`(?i)^(test[QHF]|test-left-image|two_view_test|(eval|` + testWord + `)(` + kindWord + `))$`)

// These are the names of the parts, and what may follow one.
const testWord, kindWord = `test|testing|val|valid|validation|hold[-_ ]?out|held[-_ ]?out`, `|[-_ ]?(?:set|data|list|files)`

// The files of one folder may say which part they are of. A name with "test" proves nothing unless others have "train".
var (
	TrainingName = regexp.MustCompile(`(?i)(^|\PL)train(ing)?(` + kindWord + `)($|\PL)`)
	TestName     = regexp.MustCompile(`(?i)(^|\PL)(` + testWord + `)(` + kindWord + `)($|\PL)`)
)

// withinSet returns a pair's path without the folders above its set, which may have any name.
func (b *builder) withinSet(p listed) string {
	if p.Scenes {
		return p.path[min(len(p.root), len(b.top)):]
	}
	return p.path[len(p.root):]
}

func (b *builder) inTestPart(p listed) bool {
	folders := strings.Split(path.Dir(b.withinSet(p)), "/")
	return slices.ContainsFunc(folders, testFolder.MatchString) || p.Test != "" && slices.Contains(append(folders, path.Base(p.root)), p.Test)
}

// besideTraining reports whether a set's own folder is the test part of a larger one. A lone folder may have any name.
func (b *builder) besideTraining(root string) bool {
	words := testFolder.FindStringSubmatch(path.Base(root))
	return words != nil && slices.ContainsFunc([]string{"../train", "../training"}, func(sibling string) bool {
		_, found := b.folder(root, sibling+words[len(words)-1])
		return found
	})
}

// part returns the row's part of that name, or else a part that is the row's truth as it is.
func (r *Row) part(name dataset.Region) (Part, bool) {
	k := slices.IndexFunc(r.Parts, func(p Part) bool { return p.Name == string(name) })
	if k < 0 {
		return Part{}, false
	}
	return r.Parts[k], true
}

func (r *Row) truthOf(part Part) []string {
	if part.Truth != nil {
		return part.Truth
	}
	return r.Truth
}

// region returns the region that was asked for, or else occ, unless there is only a folder for noc.
func (b *builder) region(pairs []listed) (dataset.Region, error) {
	hasFolder := func(part Part) bool {
		_, found := b.folder(pairs[0].root, path.Dir(pairs[0].fill(part.Truth[0])))
		return found
	}
	region := cmp.Or(b.options.Region, dataset.Occ)
	part, marked := pairs[0].part(region)
	switch {
	case !marked && b.options.Region != "":
		return "", NoRegion(b.name)
	case part.Truth == nil || hasFolder(part):
		return region, nil
	case b.options.Region != "":
		return "", fmt.Errorf("%s has no folder %s for the region %s; unpack it, or leave out `region`", b.set.Path, path.Dir(part.Truth[0]), region)
	}
	return dataset.Noc, nil
}

// NoRegion refuses a region for a set that has one kind of truth.
func NoRegion(name string) error {
	return fmt.Errorf("%s does not say which pixels are occluded; leave out `region`", name)
}

func (b *builder) filesOf(p listed, region dataset.Region) (Files, error) {
	files := Files{
		Left:     b.pick(p, b.siblings(p.candidate), imagefile.Extensions),
		Right:    b.pick(p, b.named(p.root, p.fill(p.Right)), imagefile.Extensions),
		Encoding: b.options.TruthEncoding(), Preparer: b.preparer, SkipTruth: b.options.WithoutTruth, decode: p.Decode,
	}
	b.findCalibration(p, &files.Preparer)
	wanted, _ := p.part(region)
	truth, complete := b.truthFiles(p, wanted)
	for _, part := range p.Parts { // even if they are not read, they are among the set's files
		if own, complete := b.truthFiles(p, part); b.options.Parts && complete {
			files.parts = append(files.parts, own)
		}
	}
	if depths := b.first(p, p.Depth, truthExtensions); depths != nil && (truth.file == nil || files.Preparer.TruthDepth) {
		if files.Preparer.Rigs.Given() {
			files.Truth, files.Preparer.TruthDepth = depths, true
			if p.Truth == nil {
				files.Encoding.Scale = cmp.Or(files.Encoding.Scale, files.Preparer.DepthScale, p.Encoding.Scale)
				files.Encoding.Holes = cmp.Or(files.Encoding.Holes, p.Encoding.Holes)
			}
		} else if !files.SkipTruth {
			files.doubt = errors.New("its depths serve as truth only with `calibration`, or with `focal` and `baseline`")
		}
		return files, nil
	}
	if truth.file == nil {
		if doubt := b.checkMissingTruth(p, p.truthOf(wanted)); !files.SkipTruth {
			files.doubt = doubt
		}
		return files, nil
	}
	if !complete {
		return files, fmt.Errorf("%s has no mask for the region %s; leave out `region`", truth.file, region)
	}
	files.Truth, files.masks = truth.file, truth.masks
	e := &files.Encoding
	e.Scale, e.FloatScale, e.Holes = cmp.Or(e.Scale, p.Encoding.Scale), cmp.Or(e.FloatScale, p.Encoding.FloatScale), cmp.Or(e.Holes, p.Encoding.Holes)
	if scale := p.Scale; scale != nil {
		name := p.name
		files.scale = func(width int) float64 { return scale(name, width) }
	}
	if stated := usable(b.named(p.root, p.ScaleFile), []string{".txt"}); stated != nil && e.Scale == 0 {
		var err error
		b.keep(stated...)
		e.Scale, err = decode(b.file(stated[0]), decodeScale)
		return files, err
	}
	return files, nil
}

// findCalibration gives a pair the calibration that its data set has for it, unless the options name one.
func (b *builder) findCalibration(p listed, preparer *dataset.Preparer) {
	var paths []string
	for _, pattern := range p.Calibration {
		paths = append(paths, usable(b.named(p.root, pattern), []string{".yaml"})...)
	}
	if b.keep(paths...); len(paths) != 2 || preparer.Given() {
		return
	}
	if b.rigs[p.root] == nil {
		settings, within := preparer.Settings, map[string]string{b.shown(paths[0]): paths[0], b.shown(paths[1]): paths[1]}
		settings.Calibration, settings.CalibrationRight = b.shown(paths[0]), b.shown(paths[1])
		files := b.Source.files
		b.rigs[p.root] = &camera.Reader{Settings: settings, Open: func(shown string) (fs.File, error) { return files.Open(within[shown]) }}
	}
	preparer.Rigs = b.rigs[p.root]
}

// decodeScale returns the first number in a text file.
func decodeScale(r io.Reader) (scale float64, err error) {
	text, err := fileio.ReadAllText(r)
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Sscan(text, &scale); err != nil || !(scale > 0) {
		return 0, fmt.Errorf("it must start with the truth's scale, a positive number, and starts with %.20q", text)
	}
	return scale, nil
}

// truthFiles finds the files of a part, and reports whether all are there.
func (b *builder) truthFiles(p listed, part Part) (found region, complete bool) {
	extensions := truthExtensions
	if p.Decode != nil {
		extensions = nil
	}
	found = region{name: part.Name, file: b.first(p, p.truthOf(part), extensions)}
	complete = found.file != nil
	for _, m := range part.Masks {
		if file := b.first(p, m.Files, imagefile.Extensions); file != nil {
			found.masks = append(found.masks, mask{file, m.Counts})
		} else if !m.Optional {
			complete = false
		}
	}
	return found, complete
}

// first returns the file of the first pattern that has one, or nil.
func (b *builder) first(p listed, patterns, extensions []string) (found *File) {
	for _, pattern := range patterns {
		paths := b.named(p.root, p.fill(pattern))
		if b.keep(paths...); found == nil {
			found = b.pick(p, paths, extensions)
		}
	}
	return found
}

// pick returns the one usable file among some that differ only in their extension, or nil. Without extensions, any
// file is usable. A data set's own scenes may come in several formats, so there the first is taken, with a warning.
func (b *builder) pick(p listed, paths, extensions []string) *File {
	if b.keep(paths...); extensions != nil {
		paths = usable(paths, extensions)
	}
	if len(paths) == 0 {
		return nil
	}
	for _, other := range paths[1:] {
		if p.Scenes || secondary(other) && !secondary(paths[0]) {
			b.warn(other, "is", "are", fmt.Sprintf("left out in favour of the %s file of the same name", extension(paths[0])))
		} else {
			second := path.Base(max(other, paths[0]))
			b.problems.add(b.shown(min(other, paths[0])), "and "+second+" are", "each have a second file, "+second+",", "for the same pair; keep one")
		}
	}
	return b.file(paths[0])
}
