package kind

// A Run is what one run of training has added to a model. The zero Run stands for those of an earlier release, which kept no record.
type Run struct {
	Crops    int     `json:"crops"`
	Rendered float64 `json:"rendered"`        // the share of the crops that are rendered scenes, each of them new
	Pairs    int     `json:"pairs"`           // from which the other crops were taken
	Terms    string  `json:"terms,omitempty"` // of those pairs, as the run was told them
}
