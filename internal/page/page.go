// Package page has what the reports share: charts, and an HTML page that needs no other file.
package page

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"html/template"
	"image"
	"image/jpeg"
	"io"
)

//go:embed head.html
var head string

// Parse returns a page's template, whose text begins with {{template "head" TITLE}}.
// It may call svg on a [Chart] and jpeg on an image, which give the value for an img's src.
func Parse(text string) *template.Template {
	t := template.New("page").Funcs(template.FuncMap{
		"svg":  func(c Chart) (template.URL, error) { return embedded("image/svg+xml", c.WriteSVG) },
		"jpeg": JPEG,
	})
	template.Must(t.New("head").Parse(head))
	return template.Must(t.Parse(text))
}

// JPEG returns a picture as a data URL.
func JPEG(picture image.Image) (template.URL, error) {
	return embedded("image/jpeg", func(w io.Writer) error { return jpeg.Encode(w, picture, &jpeg.Options{Quality: 85}) })
}

func embedded(kind string, encode func(io.Writer) error) (template.URL, error) {
	var content bytes.Buffer
	err := encode(&content)
	return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content.Bytes())), err
}
