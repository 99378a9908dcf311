package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/nn"
)

// setDesignField changes one field of a design's JSON. A value that is not JSON is a string.
func setDesignField(setting *nn.DesignSetting, field, value string) error {
	if setting.Design == nil {
		return fmt.Errorf("there is no setting %q, since the network is a chain: set network.layers", "design."+field)
	}
	key, t := "design."+field, reflect.TypeOf(setting.Design)
	if known := jsonKeys("design", t); !slices.Contains(known, key) {
		return fields.Unknown(key, known)
	}
	patch := []byte(value)
	if !json.Valid(patch) {
		patch, _ = json.Marshal(value) // any string can be written
	}
	for _, name := range slices.Backward(strings.Split(field, ".")) {
		patch = fmt.Appendf(nil, "{%q:%s}", name, patch)
	}
	whole, err := json.Marshal(setting.Design)
	changed := reflect.New(t)
	if err := cmp.Or(err, json.Unmarshal(whole, changed.Interface()), json.Unmarshal(patch, changed.Interface())); err != nil {
		return fmt.Errorf("%s cannot be %s in the design %s", key, value, whole)
	}
	setting.Design, _ = reflect.TypeAssert[nn.Design](changed.Elem())
	return nil
}

// jsonKeys returns the dotted keys of a type's values, in lower case.
func jsonKeys(key string, t reflect.Type) (keys []string) {
	if t.Kind() != reflect.Struct {
		return []string{key}
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			keys = append(keys, jsonKeys(key, field.Type)...)
		} else if field.IsExported() && name != "-" {
			keys = append(keys, jsonKeys(key+"."+strings.ToLower(cmp.Or(name, field.Name)), field.Type)...)
		}
	}
	return keys
}
