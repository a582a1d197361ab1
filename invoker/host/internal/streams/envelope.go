package streams

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
)

// appendEnvelope writes the JSON of a command without reflection. Its data is
// copied as it stands, having been checked before it was committed.
func appendEnvelope(b []byte, c *events.Command) []byte {
	b = gjson.AppendJSONString(append(b, `{"id":`...), c.ID)
	b = gjson.AppendJSONString(append(b, `,"owner":`...), string(c.Owner))
	b = gjson.AppendJSONString(append(b, `,"name":`...), c.Name)
	b = gjson.AppendJSONString(append(b, `,"tree":`...), c.Tree)
	b = append(c.At.AppendFormat(append(b, `,"at":"`...), time.RFC3339Nano), '"')
	if c.Key != "" {
		b = gjson.AppendJSONString(append(b, `,"key":`...), c.Key)
	}
	if c.Request {
		b = append(b, `,"request":true`...)
	}
	data := strings.TrimSpace(string(c.Data))
	if data == "" {
		data = "{}"
	}
	return append(append(append(b, `,"data":`...), data...), '}')
}
