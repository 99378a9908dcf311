package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// evalFiles scores one file against another, or each file of a folder against the truth of the same name.
func (a *app) evalFiles(result *evalResult, pred, truth string, truthScale float64) error {
	estimates, err := disparityFiles(pred)
	if err != nil {
		return err
	}
	truths, err := disparityFiles(truth)
	if err != nil {
		return err
	}
	truthOf := map[string]string{}
	for _, path := range truths {
		truthOf[stem(path)] = path
	}
	if truths[0] == truth && len(estimates) == 1 { // two files need not share a name
		truthOf[stem(estimates[0])] = truth
	}

	result.Split = "all"
	for _, path := range estimates {
		partner, found := truthOf[stem(path)]
		if !found {
			return fmt.Errorf("%s has no truth of the same name in %s", path, truth)
		}
		if err := result.addFile(path, partner, truthScale); err != nil {
			return err
		}
	}
	if len(truths) > len(estimates) {
		a.warn(fmt.Sprintf("only %d of the %d files in %s have an estimate", len(estimates), len(truths), truth))
	}
	return nil
}

func (r *evalResult) addFile(estimatePath, truthPath string, truthScale float64) error {
	estimate, err := disparity.ReadFile(estimatePath)
	if err != nil {
		return err
	}
	truth, err := disparity.ReadScaled(truthPath, truthScale)
	if err != nil {
		return err
	}
	if err := r.add(filepath.Base(estimatePath), estimate, truth, nil); err != nil {
		return fmt.Errorf("%s and %s: %w", estimatePath, truthPath, err)
	}
	return nil
}

// estimatesIn finds each pair's disparities among a folder's files, by name.
func estimatesIn(pred string) estimator {
	files, err := disparityFiles(pred)
	return func(name string, _ *dataset.Pair) (*disparity.Map, error) {
		k := slices.IndexFunc(files, func(path string) bool { return stem(path) == strings.ToLower(name) })
		if k < 0 {
			return nil, cmp.Or(err, fmt.Errorf("%s has no %s.png, .pfm or .npy; see --split for the pairs that are scored", pred, name))
		}
		return disparity.ReadFile(files[k])
	}
}

// disparityFiles returns a file's own path, or the disparity files of a folder.
func disparityFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && disparity.CheckName(entry.Name()) == nil {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("%s holds no .png, .pfm or .npy file", path)
	}
	return files, err
}

func stem(path string) string {
	return strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
}
