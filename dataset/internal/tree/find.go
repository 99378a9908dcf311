package tree

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// A group is the images that one row finds from one root.
type group struct {
	*Row
	root  string
	pairs []image // the left ones
	lone  []image // without a partner that can be read, or in a format that cannot
}

// An image is one side of a pair.
type image struct {
	match
	name    string
	partner string // a pattern
}

// Open lists the pairs of a source by the first family of rows that finds any, and names the pairs of other families
// in warnings. If no row finds an image, the error is [dataset.ErrNoPairs].
func Open(s *Source, rows []Row, options dataset.Options) (*dataset.Set, error) {
	files, err := s.walk()
	if err != nil {
		return nil, err
	}
	groups := s.groups(rows, files)
	if len(groups) == 0 {
		return nil, fmt.Errorf("%s: %w", s.name, dataset.ErrNoPairs)
	}
	first := groups[max(0, slices.IndexFunc(groups, func(g *group) bool { return g.pairs != nil }))]
	chosen := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.family() != first.family() })
	b := &builder{Source: s, options: options, files: files, set: &dataset.Set{Path: s.name}}
	if !first.Scenes {
		if first, err = s.choose(chosen, options.Testing); err != nil {
			return nil, err
		}
		chosen, b.set.Path = []*group{first}, cmp.Or(s.shown(first.root), s.name)
		for _, g := range groups {
			if g.Joins == first.Name && g.root == first.root && g.pairs != nil {
				chosen = append(chosen, g)
			}
		}
	}
	if err := b.build(chosen); err != nil {
		return nil, err
	}
	for _, g := range groups {
		// Another row of the layout shows the pairs that are taken, and the option Testing takes the other split.
		other := !slices.Contains(chosen, g) && (g.Name != first.Name || g.root != first.root && !isSplit(g.root))
		for _, left := range g.pairs {
			if other && !b.kept[left.path] { // what is kept already is the set's truth
				b.warn(left.path, "is", "are", fmt.Sprintf("in another set (%s) and left out; give its own folder to read it", g.Name))
			}
			b.keep(left.path)
			b.keep(s.named(left.root, left.fill(g.Right))...)
		}
	}
	set := b.finish()
	return set, AddCaptured(set, options.Capture)
}

// groups matches the files against each row in turn.
func (s *Source) groups(rows []Row, files []*candidate) (groups []*group) {
	taken := map[[2]string]bool{} // scenes, by family and name
	for i := range rows {
		row, byRoot := &rows[i], map[string]*group{}
		left, right := row.pattern(row.Left), row.pattern(row.Right)
		for _, file := range files {
			if file.claimed || row.Skip != nil && row.Skip(path.Base(file.stem)) {
				continue
			}
			m, isLeft := left.match(file)
			found, partner := isLeft, row.Right
			if !isLeft {
				m, found = right.match(file)
				partner = row.Left
			}
			if !found || row.NeedsTruth && s.named(m.root, m.fill(row.Truth[0])) == nil {
				continue
			}
			img := image{match: m, name: s.nameOf(m, row), partner: partner}
			own, paired := usable(s.siblings(file), imagefile.Extensions), usable(s.named(m.root, m.fill(partner)), imagefile.Extensions) != nil
			if own != nil && (own[0] != file.path || paired && !isLeft) || own == nil && paired || taken[[2]string{row.family(), img.name}] {
				continue // another file stands for the pair
			}
			if byRoot[m.root] == nil {
				byRoot[m.root] = &group{Row: row, root: m.root}
				groups = append(groups, byRoot[m.root])
			}
			if g := byRoot[m.root]; own != nil && paired {
				g.pairs = append(g.pairs, img)
			} else {
				g.lone = append(g.lone, img)
			}
		}
		claimed := map[string]bool{}
		for _, g := range byRoot {
			for _, left := range g.pairs {
				taken[[2]string{row.family(), left.name}] = row.Scenes
				for _, path := range slices.Concat(s.siblings(left.candidate), s.named(left.root, left.fill(row.Right))) {
					claimed[path] = true
				}
			}
		}
		for i := 0; len(claimed) > 0 && i < len(files); i++ {
			files[i].claimed = files[i].claimed || claimed[files[i].path]
		}
	}
	return slices.DeleteFunc(groups, func(g *group) bool {
		if g.pairs == nil || g.Scenes { // a later row may have paired them
			g.lone = slices.DeleteFunc(g.lone, func(i image) bool { return i.claimed || taken[[2]string{g.family(), i.name}] })
		}
		return len(g.pairs)+len(g.lone) == 0
	})
}

// siblings returns the files that differ from one only in their extension or letter case, and that one.
func (s *Source) siblings(file *candidate) []string { return s.named(path.Split(file.stem)) }

// usable returns the paths that have one of the extensions, in the order of those.
func usable(paths, extensions []string) (found []string) {
	for _, wanted := range extensions {
		for _, path := range paths {
			if extension(path) == wanted {
				found = append(found, path)
			}
		}
	}
	return found
}

func (s *Source) nameOf(m match, row *Row) string {
	from := len(s.top)
	if !row.Scenes {
		from = max(from, len(m.root))
	}
	if name := m.name(from); name != "" {
		return name
	}
	if name := filepath.Base(s.name); name != "." && name != ".." || s.top == "" {
		return name
	}
	return path.Base(s.top)
}

func isSplit(root string) bool {
	return slices.Contains([]string{"training", "testing"}, fileio.NameKey(path.Base(root)))
}

// choose picks the training or the testing folder among the outermost sets. A lone folder of another name serves as either.
func (s *Source) choose(groups []*group, testing bool) (*group, error) {
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.root, b.root), min(len(b.pairs), 1)-min(len(a.pairs), 1))
	})
	var outermost []*group
	for _, g := range groups {
		if len(outermost) == 0 || !strings.HasPrefix(g.root, outermost[len(outermost)-1].root) {
			outermost = append(outermost, g)
		}
	}
	unwanted := "testing"
	if testing {
		unwanted = "training"
	}
	wanted := slices.DeleteFunc(slices.Clone(outermost), func(g *group) bool { return fileio.NameKey(path.Base(g.root)) == unwanted })
	switch {
	case len(wanted) == 1:
		return wanted[0], nil
	case len(wanted) > 1:
		return nil, fmt.Errorf("%s holds more than one set; give one of them, such as %s or %s", s.name, s.shown(wanted[0].root), s.shown(wanted[1].root))
	case testing:
		return nil, fmt.Errorf("%s holds the training pairs and not the testing pairs; unpack the folder testing too", s.name)
	}
	return outermost[0], nil
}
