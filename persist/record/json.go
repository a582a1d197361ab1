package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadJSON returns the text of an export or a manifest as UTF-8, with its lines as they were. The
// file must hold one JSON value, in UTF-8 or, after a byte order mark, in UTF-16. Errors begin
// with name and a line.
func ReadJSON(name string, file []byte) (json.RawMessage, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), file)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: save it as UTF-8: %w", name, lineAt(text, len(text)), err)
	}
	err = json.Unmarshal(text, new(json.RawMessage))
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, lineAt(text, int(bad.Offset)), err)
	}
	return text, err
}

// valuePath matches the place of a value in an export, as an import's refusal gives it.
var valuePath = regexp.MustCompile(`\bstate(\.\w+)+\.value\b`)

// NameLines rewrites an import's refusal to name lines of the export's text, in place of paths
// such as state.vars.0.value. An export loses its line breaks on the way to a host, so only
// the sender can do this.
func NameLines(refusal string, text []byte) string {
	return valuePath.ReplaceAllStringFunc(refusal, func(path string) string {
		if at := gjson.GetBytes(text, path).Index; at > 0 {
			return fmt.Sprint("line ", lineAt(text, at))
		}
		return path
	})
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
