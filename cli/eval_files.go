package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/disparity"
)

// evalFiles scores one file against another, or each file of a folder against the truth of the same name.
func (a *app) evalFiles(pred, truth string, truthScale float64) (*evalResult, error) {
	if len(a.sets) > 0 {
		return nil, wrongCall(fmt.Errorf("--set %s has no effect on --pred", a.sets[0]))
	}
	estimates, err := disparityFiles(pred)
	if err != nil {
		return nil, err
	}
	truths, err := disparityFiles(truth)
	if err != nil {
		return nil, err
	}
	truthOf := map[string]string{}
	for _, path := range truths {
		truthOf[stem(path)] = path
	}
	if truths[0] == truth && len(estimates) == 1 { // two files need not share a name
		truthOf[stem(estimates[0])] = truth
	}

	result := &evalResult{Split: "all", PostProcessing: []string{}}
	for _, path := range estimates {
		partner, found := truthOf[stem(path)]
		if !found {
			return nil, fmt.Errorf("%s has no truth of the same name in %s", path, truth)
		}
		score, err := scoreFile(path, partner, truthScale)
		if err != nil {
			return nil, err
		}
		result.add(filepath.Base(path), score)
	}
	if len(truths) > len(estimates) {
		a.warn(fmt.Sprintf("only %d of the %d files in %s have an estimate", len(estimates), len(truths), truth))
	}
	return result, nil
}

func scoreFile(estimatePath, truthPath string, truthScale float64) (disparity.Score, error) {
	estimate, err := disparity.ReadFile(estimatePath)
	if err != nil {
		return disparity.Score{}, err
	}
	truth, err := disparity.ReadScaled(truthPath, truthScale)
	if err != nil {
		return disparity.Score{}, err
	}
	score, err := disparity.Compare(estimate, truth)
	if err != nil {
		return score, fmt.Errorf("%s and %s: %w", estimatePath, truthPath, err)
	}
	return score, nil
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
