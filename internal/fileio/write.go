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

// A temporary file's name is random between these, so that two writers never share one. Readers of data sets skip hidden files.
const prefix, suffix = ".liftcrf-", ".partial"

// Write replaces the file at path with what encode writes. After an error or a crash, the old file is still there.
// Of several writers at once, the last to finish wins.
func Write(path string, encode func(io.Writer) error) error {
	folder, _ := filepath.Split(path)
	partial := folder + prefix + rand.Text() + suffix
	if err := create(partial, encode); err != nil {
		_ = os.Remove(partial) // the first error is the one to report
		if named, ok := errors.AsType[*fs.PathError](err); ok && named.Path == partial {
			err = named.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	// Windows refuses to replace a file that a reader holds open, so robustio tries again for a few seconds.
	if err := robustio.Rename(partial, path); err != nil {
		return fmt.Errorf("cannot replace %s, which another program may hold open: %w; the new content is in %s", path, errors.Unwrap(err), partial)
	}
	return nil
}

func create(path string, encode func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // os.CreateTemp would keep other users out
	if err != nil {
		return err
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

// removeLeftovers deletes the temporary files that killed writers left in a folder. No other process may be writing there.
func removeLeftovers(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), suffix) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}
