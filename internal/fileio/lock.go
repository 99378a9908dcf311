package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// LockFile is the name of the lock in its folder.
const LockFile = ".lock"

// tryLock is a variable so that tests can stand in for a file system without locks.
var tryLock = (*flock.Flock).TryLock

// Lock creates the folder, locks it, and clears away what killed writers left there. The lock ends with the process,
// however that ends. Some file systems have no locks, such as Lustre without the option flock and NFS without its
// lock service. There Lock warns and goes on.
func Lock(folder string, warn func(string)) (release func(), err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, LockFile))
	locked, err := tryLock(lock)
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
		return nil, err
	} else if err != nil {
		warn(fmt.Sprintf("the file system of %s has no locks (%v), so nothing keeps a second process out of it", folder, err))
		return func() {}, nil
	} else if !locked {
		return nil, fmt.Errorf("a run is still going in %s: wait for it, or choose another `out`", folder)
	}
	_ = removeLeftovers(folder) // they only take room
	return func() { _ = lock.Unlock() }, nil
}

// Locked reports whether the folder is locked. It writes nothing.
func Locked(folder string) bool {
	lock := flock.New(filepath.Join(folder, LockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
