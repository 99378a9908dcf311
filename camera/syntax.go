package camera

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"gopkg.in/ini.v1"
)

var (
	zedSection = regexp.MustCompile(`(?im)^\s*\[\s*left_cam`)
	lineFormat = regexp.MustCompile(`(?im)^\s*(cam0[ \t]*[:=][ \t]*[\[\d]|(p0|p3|p_rect_0\d)[ \t]*[:=][ \t]*[-+\[\d])`)
	onlyDigits = regexp.MustCompile(`^[-+.,;\[\]\d\seE]+$`)
	comment    = regexp.MustCompile(`#.*`)
	line       = regexp.MustCompile(`(?m)^\s*(\w+)[ \t]*[:=]([^#\n]*)`)

	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

	// OpenCV starts with a directive that is not YAML, needs no space after a key, and has comments in its JSON.
	notYAML  = regexp.MustCompile(`(?im)^[ \t]*%YAML.*|(^|[ \t])//.*`)
	tightKey = regexp.MustCompile(`(?m)^([ \t]*[\w.]+:)(\S)`)
)

// bareNumbers is the key of a file that holds nothing else.
const bareNumbers = "the file"

// parse tells a file's syntax by its content.
func parse(text string) (*entries, error) {
	e := newEntries()
	switch bare := comment.ReplaceAllString(text, ""); {
	case strings.HasPrefix(strings.TrimSpace(text), "<"):
		return e, e.addXML(text)
	case zedSection.MatchString(text):
		return e, e.addINI(text)
	case lineFormat.MatchString(text):
		for _, match := range line.FindAllStringSubmatch(text, -1) {
			e.add(match[1], match[2])
		}
	case onlyDigits.MatchString(bare):
		if strings.Contains(bare, ".") { // then no comma is a decimal one
			bare = strings.ReplaceAll(bare, ",", " ")
		}
		e.add(bareNumbers, bare)
	default:
		return e, e.addYAML(text)
	}
	return e, nil
}

func (e *entries) addINI(text string) error {
	file, err := ini.LoadSources(ini.LoadOptions{AllowShadows: true, SkipUnrecognizableLines: true}, []byte(text))
	if err != nil {
		return err
	}
	for _, section := range file.Sections() {
		for _, k := range section.Keys() {
			for _, value := range k.ValueWithShadows() {
				e.add(section.Name()+"."+k.Name(), value)
			}
		}
	}
	return nil
}

// An element is any of XML's.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// addXML reads OpenCV's storage, in which a matrix has its numbers in a child called data.
func (e *entries) addXML(text string) error {
	var root element
	if err := xml.Unmarshal([]byte(text), &root); err != nil {
		return err
	}
	for _, entry := range root.Children {
		for _, child := range entry.Children {
			if key(child.XMLName.Local) == "data" {
				entry.Text = child.Text
			}
		}
		e.add(entry.XMLName.Local, strings.Trim(strings.TrimSpace(entry.Text), `"`))
	}
	return nil
}

// addYAML reads all documents, since OpenCV appends to a file by adding one. JSON is YAML too.
func (e *entries) addYAML(text string) error {
	decoder := yaml.NewDecoder(strings.NewReader(tightKey.ReplaceAllString(notYAML.ReplaceAllString(text, ""), "$1 $2")))
	for !isROS(e) { // further messages say the same, and the last may be cut short
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("it is not a calibration, or is damaged: %w", err)
		}
		if err := e.addDocument(&document); err != nil {
			return err
		}
	}
	return nil
}

func (e *entries) addDocument(document *yaml.Node) error {
	var visit func(name string, node *yaml.Node, depth int) (words []string)
	visit = func(name string, node *yaml.Node, depth int) (words []string) {
		if e.room -= 1 + len(name) + len(node.Value); e.room < 0 || depth > 10 {
			return nil
		}
		switch node.Kind {
		case yaml.ScalarNode:
			return []string{node.Value}
		case yaml.AliasNode:
			return visit(name, node.Alias, depth+1)
		case yaml.MappingNode:
			for k := 0; k+1 < len(node.Content); k += 2 {
				child := strings.TrimPrefix(name+"."+node.Content[k].Value, ".")
				if own := visit(child, node.Content[k+1], depth+1); key(node.Content[k].Value) == "data" {
					words = own
				} else {
					e.add(child, strings.Join(own, " "))
				}
			}
		default:
			if pair := node.Content; len(pair) == 2 && pair[0].Kind == yaml.ScalarNode && pair[1].Kind == yaml.MappingNode { // a key and its value
				return visit(name+"."+pair[0].Value, pair[1], depth+1)
			}
			for _, item := range node.Content {
				words = append(words, visit(name, item, depth+1)...)
			}
		}
		return words
	}
	if visit("", document, 0); e.room < 0 {
		return errors.New("its aliases stand for far more than a calibration holds")
	}
	return nil
}
