package nn

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A listed op reads and writes arrays that are known by numbers.
type listed struct {
	Kind       string  `json:"kind"`
	Attributes any     `json:"attributes"`
	In         []int64 `json:"inputs"`
	Out        []int64 `json:"outputs"`
	Shape      []int   `json:"shape"` // of the first output
}

// Listing returns the ops that compute a head, in their order, as JSON for another framework to run. It reads only the
// sizes of the input's images. A kind is the name of a type in nn/internal/op, or Image, Number or Parameter. The last op gives the head.
func (n *Network) Listing(in Input, head string) (json.RawMessage, error) {
	g, err := n.build(&in, [2]int{})
	if err != nil {
		return nil, err
	}
	if g.heads[head] == nil {
		return nil, fmt.Errorf("nn: the network has no head %q", head)
	}
	type named struct{ Name string }
	leaves := map[*gorgonia.Node]listed{}
	for name, x := range g.parameters {
		leaves[x] = listed{Kind: "Parameter", Attributes: named{name}}
	}
	for name, x := range g.images {
		leaves[x] = listed{Kind: "Image", Attributes: named{name}}
		if pix := in.image(name).Pix; len(pix) == 1 {
			leaves[x] = listed{Kind: "Number", Attributes: struct{ Value float32 }{pix[0]}}
		}
	}
	var ops []listed
	for _, x := range inOrder(gorgonia.Nodes{g.heads[head]}) {
		own, isLeaf := leaves[x]
		own.Out = idsOf(x)
		switch f := x.Op().(type) {
		case *part:
			continue
		case *forward:
			if _, isCode := f.op.Kind.(op.Host); isCode {
				return nil, fmt.Errorf("nn: only Go can run the op %s", f.op.Name)
			}
			own = listed{Kind: reflect.TypeOf(f.op.Kind).Name(), Attributes: f.op.Kind, In: idsOf(children(x)...), Out: idsOf(f.outputs...)}
		default:
			if !isLeaf {
				return nil, fmt.Errorf("nn: only Go can run the op %s", x.Name())
			}
		}
		own.Shape = x.Shape()
		ops = append(ops, own)
	}
	return json.Marshal(ops)
}

func idsOf(nodes ...*gorgonia.Node) (ids []int64) {
	for _, x := range nodes {
		ids = append(ids, x.ID())
	}
	return ids
}

var workspaces = sync.Pool{New: func() any { return new(layer.Workspace) }}

// MinMarginals runs the op of that kind outside a graph, on planes of a shape. In holds the unaries, the edges' costs, and the
// active labels or nil. Without DOut it writes Out, and with it the two first of DIn.
func MinMarginals(c *Call, shape [3]int, across bool) {
	s := workspaces.Get().(*layer.Workspace)
	defer workspaces.Put(s)
	unaries := layer.Planes{Count: shape[1], Width: shape[2], Data: c.In[0]}
	chains := layer.Chains{Unaries: unaries, Costs: c.In[1], Labels: c.In[2], Across: across}
	if c.DOut == nil {
		chains.MinMarginals(s, c.Out)
	} else {
		chains.Backward(s, c.DIn[0], c.DIn[1], c.DOut)
	}
}
