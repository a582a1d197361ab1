package tagger_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/tagger"
)

// Each @ is where a tag belongs.
const script = "title: A\r\n---\r\n" +
	"Åsa: Hej 🙂@  \r\n" +
	"Åsa: Hej 🙂@\n" +
	"-> Go <<if $a>> #bold@\t// a comment\r\n" +
	"\t=> {\"//\"} \\#1 \\\\@// another\r" +
	"<<wave>>\r\n" +
	"Kept #line:kept\r\n" +
	"Kept #shadow:kept\r\n" +
	"==="

func TestOnlyTheMissingTagsAreAdded(t *testing.T) {
	for _, enc := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM), unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM),
	} {
		data, err := enc.NewEncoder().Bytes([]byte(strings.ReplaceAll(script, "@", "")))
		require.NoError(t, err)
		changed, err := tagger.Tag([]tagger.File{{Name: "empty"}, {Name: "a", Data: data}})
		require.NoError(t, err)
		require.Len(t, changed, 1)
		assert.Equal(t, 4, changed[0].Added)
		assert.Equal(t, data[:4], changed[0].Data[:4])
		text, err := enc.NewDecoder().Bytes(changed[0].Data)
		require.NoError(t, err)
		assert.Equal(t, script, regexp.MustCompile(` #line:[0-9a-f]{10}`).ReplaceAllString(string(text), "@"))

		again, err := tagger.Tag(changed)
		require.NoError(t, err)
		assert.Empty(t, again)
	}
}

func TestTagsDifferAcrossFiles(t *testing.T) {
	member := []byte("title: A\nwhen: always\n---\nHi\n===")
	changed, err := tagger.Tag([]tagger.File{{Name: "a", Data: member}, {Name: "b", Data: member}})
	require.NoError(t, err)
	assert.NotEqual(t, changed[0].Data, changed[1].Data)
}

func TestNothingChangesIfAFileCannotBeRead(t *testing.T) {
	sound := tagger.File{Name: "a", Data: []byte("title: A\n---\nHi\n===")}
	for data, want := range map[string]string{
		"title: B\n---\n{\n===":      "b:3:2: expected an expression",
		"\xff\xfe/\x00/\x00\x00\xd8": "b: part of the file is not UTF-16 text",
	} {
		changed, err := tagger.Tag([]tagger.File{sound, {Name: "b", Data: []byte(data)}})
		assert.ErrorContains(t, err, want)
		assert.Empty(t, changed)
	}
}
