package tree

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// This file names the images and the truth that are in no pair.

// secondary reports whether a file is in a format that often holds only a copy or a preview. Such a file is named in
// a warning where another would be an error.
func secondary(file string) bool {
	return slices.Contains([]string{".tif", ".tiff", ".bmp", ".webp"}, extension(file))
}

// A tally counts the files of which one thing is said.
type tally struct {
	one, many, rest string // the verb for one file and for several, and what follows it
	first           string
	files           map[string]bool
}

type tallies []*tally

func (ts *tallies) add(file, one, many, rest string) {
	k := slices.IndexFunc(*ts, func(t *tally) bool { return t.one == one && t.rest == rest })
	if k < 0 {
		k, *ts = len(*ts), append(*ts, &tally{one: one, many: many, rest: rest, first: file, files: map[string]bool{}})
	}
	(*ts)[k].files[file] = true
}

func (t *tally) String() string {
	if len(t.files) == 1 {
		return fmt.Sprintf("%s %s %s", t.first, t.one, t.rest)
	}
	return fmt.Sprintf("%s and %d more %s %s", t.first, len(t.files)-1, t.many, t.rest)
}

func (b *builder) warn(file, one, many, rest string) { b.doubts.add(b.shown(file), one, many, rest) }

// otherImages are the extensions of cameras' images that are not read.
var otherImages = []string{".arw", ".avif", ".cr2", ".dng", ".heic", ".heif", ".jp2", ".jxl", ".nef"}

const unreadImage = "in a format that is not read; convert it to PNG"

// checkLone names the images that are in no pair. One that lacks its partner is an error, unless it may be a stray.
func (b *builder) checkLone(groups []*group, anyPairs bool) error {
	for _, g := range groups {
		if g.pairs == nil && !g.Scenes {
			left, _, _ := strings.Cut(g.Left, "/")
			right, _, _ := strings.Cut(g.Right, "/")
			_, hasLeft := b.folder(g.root, left)
			if _, hasRight := b.folder(g.root, right); !hasLeft || !hasRight {
				return fmt.Errorf("%s has only one of the folders %s and %s; unpack the other too", b.shown(g.root), left, right)
			}
		}
		for _, lone := range g.lone {
			readable := usable([]string{lone.path}, imagefile.Extensions) != nil
			list, advice := &b.problems, "; add the missing image, or take the lone one away"
			stray := !readable && !slices.Contains(otherImages, extension(lone.path))
			if anyPairs && (stray || g.Gaps || secondary(lone.path) || g.Scenes && g.pairs == nil && lone.partner == g.Left) {
				list, advice = &b.doubts, "; it is left out"
			}
			switch unread := withoutCompanions(b.named(lone.root, lone.fill(lone.partner))); {
			case !readable:
				list.add(b.shown(lone.path), "is", "are", unreadImage)
			case unread != nil:
				list.add(b.shown(unread[0]), "is", "are", unreadImage)
			default:
				list.add(b.shown(lone.path), "has", "have", "no partner "+b.place(lone.match, lone.partner)+advice)
			}
		}
	}
	if b.problems != nil {
		return errors.New(b.problems[0].String())
	}
	return nil
}

func withoutCompanions(paths []string) []string {
	if paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(companions, extension(path)) }); len(paths) > 0 {
		return paths
	}
	return nil
}

// place says where a file's partner was looked for: in which other folder, or under which name.
func (b *builder) place(m match, pattern string) string {
	folders, stem := path.Split(m.fill(pattern))
	dir, found := b.folder(m.root, folders)
	if !found {
		dir = m.root + folders
	}
	if path.Clean(dir) == path.Dir(m.path) {
		return stem
	}
	return "in " + b.shown(dir)
}

// checkMissingTruth doubts a pair whose truth is in a format that is not read, and names one that a folder of truth lacks.
func (b *builder) checkMissingTruth(p listed, patterns []string) (doubt error) {
	for _, pattern := range patterns {
		if unread := withoutCompanions(b.named(p.root, p.fill(pattern))); unread != nil {
			return fmt.Errorf("%s is in a format that truth is not read from; convert it to PFM, NumPy or 16-bit PNG", b.shown(unread[0]))
		}
	}
	if len(patterns) > 0 && strings.Contains(patterns[0], "/") {
		if _, found := b.folder(p.root, path.Dir(p.fill(patterns[0]))); found {
			b.warn(p.path, "has", "have", "no partner "+b.place(p.match, patterns[0]))
		}
	}
	return nil
}

var likeTruth = regexp.MustCompile(`(?i)^(disp[^/]*|gt|[^/]*truth)/.+$`)

// misplacedTruth doubts the maps in a folder such as gt, beside left and right folders that have none called disparity.
func (b *builder) misplacedTruth(groups []*group) error {
	for _, g := range groups {
		if _, found := b.folder(g.root, "disparity"); found || !strings.HasPrefix(g.Name, Folders) {
			continue
		}
		for _, file := range b.files {
			if name, below := strings.CutPrefix(file.path, g.root); below && likeTruth.MatchString(name) && usable([]string{name}, truthExtensions) != nil {
				return fmt.Errorf("it has no truth, and %s is not read; truth belongs in a folder called disparity", b.shown(file.path))
			}
		}
	}
	return nil
}

// misnamed doubts a pair without truth whose name is part of one that no pair has, as 003 is of 003_disp and "003 (1)", or has its number.
func (b *builder) misnamed(p listed, unused []*candidate) error {
	name := path.Base(p.stem)
	for _, file := range unused {
		own := path.Base(file.stem)
		if strings.HasPrefix(own, name+"_") || strings.HasPrefix(own, name+" ") || strings.HasSuffix(own, "_"+name) || own != name && strings.TrimLeft(own, "0") == strings.TrimLeft(name, "0") {
			return fmt.Errorf("it has no truth, and %s has no images: rename that like its pair", b.shown(file.path))
		}
	}
	return nil
}

// unusedTruth returns the truth that belongs to no pair, and warns of it.
func (b *builder) unusedTruth(groups []*group, region dataset.Region) (unused []*candidate) {
	roots := map[*Row]map[string]bool{}
	var rows []*Row
	for _, g := range groups {
		if roots[g.Row] == nil {
			roots[g.Row], rows = map[string]bool{}, append(rows, g.Row)
		}
		roots[g.Row][g.root] = true
	}
	for _, row := range rows {
		part, _ := row.part(region)
		patterns := row.truthOf(part)
		if patterns == nil {
			continue
		}
		truth := row.pattern(patterns[0])
		for _, file := range b.files {
			if b.kept[file.path] || row.Skip != nil && row.Skip(path.Base(file.stem)) || usable([]string{file.path}, truthExtensions) == nil {
				continue
			}
			if m, found := truth.match(file); found && roots[row][m.root] {
				b.warn(file.path, "has", "have", "no partner "+b.place(m, row.Left))
				unused = append(unused, file)
			}
		}
	}
	return unused
}
