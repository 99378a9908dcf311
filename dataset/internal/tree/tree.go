// Package tree finds the files of a data set by name, in a folder or an archive that people have handled.
package tree

import (
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// A Node is a file or a folder.
type Node struct {
	files fs.FS
	path  string // within files
	shown string // in messages
}

// Root returns the top of a file system, which messages call by the given name.
func Root(files fs.FS, name string) *Node { return &Node{files: files, path: ".", shown: name} }

// Join returns a child of n, which need not exist.
func (n *Node) Join(name string) *Node {
	return &Node{files: n.files, path: path.Join(n.path, name), shown: filepath.Join(n.shown, name)}
}

// String returns the node's path for messages.
func (n *Node) String() string { return n.shown }

// Name returns the last part of the path.
func (n *Node) Name() string { return filepath.Base(n.shown) }

// Stem returns the name without its extension.
func (n *Node) Stem() string { return strings.TrimSuffix(n.Name(), path.Ext(n.Name())) }

// Key returns the form in which names are compared. macOS stores an accent apart from its letter.
func Key(name string) string { return norm.NFC.String(strings.ToLower(name)) }

// A Folder is a node with its children, sorted by name.
type Folder struct {
	*Node
	Files, Folders []*Node
}

// List reads a folder. It follows symbolic links, and leaves out hidden files and macOS's leavings.
func (n *Node) List() (*Folder, error) {
	entries, err := fs.ReadDir(n.files, n.path)
	if err != nil {
		return nil, imagefile.Named(n.shown, err)
	}
	folder := &Folder{Node: n}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX" {
			continue
		}
		child, isFolder := n.Join(entry.Name()), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			target, err := fs.Stat(n.files, child.path)
			isFolder = err == nil && target.IsDir() // a broken link is named when it is read
		}
		if isFolder {
			folder.Folders = append(folder.Folders, child)
		} else {
			folder.Files = append(folder.Files, child)
		}
	}
	return folder, nil
}

// Sub returns the first of the named folders that f holds, in any letter case, or nil.
func (f *Folder) Sub(names ...string) *Node { return find(f.Folders, names) }

// File returns the first of the named files that f holds, in any letter case, or nil.
func (f *Folder) File(names ...string) *Node { return find(f.Files, names) }

func find(nodes []*Node, names []string) *Node {
	for _, name := range names {
		if i := slices.IndexFunc(nodes, func(n *Node) bool { return strings.EqualFold(n.Name(), name) }); i >= 0 {
			return nodes[i]
		}
	}
	return nil
}

// Search returns the wanted folders among n and those up to depth levels below it. It does not look inside a
// wanted folder, and passes over any below n that cannot be read.
func (n *Node) Search(depth int, wanted func(*Folder) bool) ([]*Folder, error) {
	folder, err := n.List()
	if err != nil {
		return nil, err
	}
	if wanted(folder) {
		return []*Folder{folder}, nil
	}
	var found []*Folder
	for i := 0; depth > 0 && i < len(folder.Folders); i++ {
		below, _ := folder.Folders[i].Search(depth-1, wanted)
		found = append(found, below...)
	}
	return found, nil
}

// Below returns the path from root down to n, with forward slashes. It is "." for root itself.
func (n *Node) Below() string { return n.path }

// Decode reads a file, and puts its path in front of any error. One that is too large is refused unread.
func Decode[T any](n *Node, decode func(io.Reader) (T, error)) (decoded T, err error) {
	file, err := n.files.Open(n.path)
	if err != nil {
		return decoded, imagefile.Named(n.shown, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = imagefile.CheckBytes(uint64(info.Size()))
	}
	if err == nil {
		decoded, err = decode(file)
	}
	if err == nil {
		// An archive compares its checksum only at the end of the file.
		if _, err = io.Copy(io.Discard, file); err != nil {
			err = imagefile.Damaged(err)
		}
	}
	return decoded, imagefile.Named(n.shown, err)
}
