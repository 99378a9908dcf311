// Package atomicfile writes files whole or not at all.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// Write replaces the file at path with what encode writes. After an error or a crash, the old file is still there.
func Write(path string, encode func(io.Writer) error) error {
	partial := path + ".partial" // a fixed name, so that the next attempt clears up after a crash
	file, err := os.Create(partial)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	buffer := bufio.NewWriterSize(file, 1<<16)
	err = encode(buffer)
	if err == nil {
		err = buffer.Flush()
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // the first error is the one to report
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// WriteBytes is Write for content that is already in memory.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
