package fileio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
)

// ReadFile is [os.ReadFile] for a file of at most limit bytes. A larger one is refused unread, and a pipe as soon
// as it passes the limit. Every error is an [fs.PathError], and so names the file.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := ReadAll(file, limit)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return content, err
}

// ReadAll is [io.ReadAll] for at most limit bytes. If r is an [fs.File], its size is checked first.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge("has "+humanize.IBytes(uint64(info.Size())), limit)
		}
	}
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge("is too long", limit)
	}
	return content, err
}

func tooLarge(size string, limit int64) error {
	return fmt.Errorf("the file %s, and the limit for its kind is %s; check that it is the right file", size, humanize.IBytes(uint64(limit)))
}
