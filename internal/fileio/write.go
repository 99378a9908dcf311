package fileio

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/robustio"
)

// A temporary file's name is random after this prefix, so that two writers never share one. Readers of data sets skip hidden files.
const prefix = ".liftcrf-"

// Its suffix says whether its writer holds the folder's lock. Only then does the next holder know that the writer has ended.
const underLock, withoutLock = ".partial", ".writing"

// Write replaces the file at path with what encode writes. After an error or a crash, the old file is still there.
// The file keeps its mode, and a symbolic link is written through. Of several writers at once, the last to finish wins.
func Write(path string, encode func(io.Writer) error) error {
	target := resolve(path)
	old, _ := os.Lstat(target) // nil for a new file
	if old != nil && !old.Mode().IsRegular() && !old.IsDir() {
		return fmt.Errorf("cannot write %s: it is a device or a loop of links, and not a file", path)
	}
	folder, suffix := filepath.Dir(target), withoutLock
	if _, locked := held.Load(folder); locked {
		suffix = underLock
	}
	partial := filepath.Join(folder, prefix+rand.Text()+suffix)
	if err := create(partial, old, encode); err != nil {
		_ = os.Remove(partial) // the first error is the one to report
		if named, ok := errors.AsType[*fs.PathError](err); ok && named.Path == partial {
			err = named.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	// Windows refuses to replace a file that a reader holds open, so robustio tries again for a few seconds.
	if err := robustio.Rename(partial, target); err != nil {
		return fmt.Errorf("cannot replace %s, which another program may hold open: %w; the new content is in %s", path, errors.Unwrap(err), partial)
	}
	return nil
}

// create writes a new file with the mode of the old one, which may be nil.
func create(path string, old fs.FileInfo, encode func(io.Writer) error) error {
	mode := fs.FileMode(0o666) // os.CreateTemp would keep other users out
	if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		_ = file.Chmod(mode) // gives back what the umask took, where the file system has modes
	}
	buffer := bufio.NewWriterSize(file, 1<<16)
	if err = encode(buffer); err == nil {
		err = buffer.Flush()
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// WriteBytes is Write for content that is already in memory.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// removeLeftovers deletes the temporary files that earlier holders of a folder's lock left there.
func removeLeftovers(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), underLock) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}
