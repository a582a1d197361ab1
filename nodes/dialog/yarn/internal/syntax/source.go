package syntax

import (
	"bytes"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
)

// The limits of a script.
const (
	// MaxFileSize and MaxLineSize are in bytes.
	MaxFileSize = 16 << 20
	MaxLineSize = 16 << 10
	// MaxDepth is how deep blocks may nest, and smart variables may build on each other.
	MaxDepth = 100
	// MaxTokens is how many names, values, operators and brackets one expression may have.
	MaxTokens = 1000
	// MaxHeaders is how many headers a node may have.
	MaxHeaders = 100
	// MaxErrors is how many mistakes the parser lists before it gives up on a file.
	MaxErrors = 1000
)

// Decode returns a file's text, with any byte order mark left in, and the encoding that writes it back.
func Decode(data []byte) (string, encoding.Encoding) {
	enc := encoding.Nop
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		enc = utf.UTF16(utf.LittleEndian, utf.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		enc = utf.UTF16(utf.BigEndian, utf.IgnoreBOM)
	}
	text, _ := enc.NewDecoder().Bytes(data) // These decoders never fail: they put U+FFFD for what they cannot read.
	return string(text), enc
}

// cursor reads one line of a file. After a mistake it stands at the end of the line, so a line has one error at most.
type cursor struct {
	text string
	at   int
	// offset is where text starts in the file.
	offset int
	err    *Error
	// known is the position of text[knownAt], which saves counting from the start of the line each time.
	known   Pos
	knownAt int
}

// split yields a cursor for each line. A line ends with LF, CRLF or CR.
func split(name, text string) iter.Seq[cursor] {
	return func(yield func(cursor) bool) {
		for number, offset := 1, 0; offset < len(text); number++ {
			// Files that were joined end to end have a byte order mark before each part.
			rest := strings.TrimPrefix(text[offset:], "\ufeff")
			offset = len(text) - len(rest)
			size := strings.IndexAny(rest, "\r\n")
			if size < 0 {
				size = len(rest)
			}
			if !yield(cursor{text: rest[:size], offset: offset, known: Pos{name, number, 1}}) {
				return
			}
			if offset += size + 1; strings.HasPrefix(rest[size:], "\r\n") {
				offset++
			}
		}
	}
}

// notUTF8 returns the index of the first byte that is zero or is not UTF-8, or -1.
func notUTF8(text string) int {
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			return i
		}
	}
	return -1
}

func (c *cursor) pos() Pos { return c.posAt(c.at) }

func (c *cursor) posAt(at int) Pos {
	if at < c.knownAt {
		c.known.Column -= utf8.RuneCountInString(c.text[at:c.knownAt])
	} else {
		c.known.Column += utf8.RuneCountInString(c.text[c.knownAt:at])
	}
	c.knownAt = at
	return c.known
}

func (c *cursor) failAt(pos Pos, format string, args ...any) {
	if c.err == nil {
		c.err = Errorf(pos, format, args...)
	}
	c.at = len(c.text)
}

func (c *cursor) fail(format string, args ...any) { c.failAt(c.pos(), format, args...) }

func (c *cursor) rest() string { return c.text[c.at:] }

func (c *cursor) sees(prefix string) bool { return strings.HasPrefix(c.rest(), prefix) }

// takeWhile passes the characters that ok accepts, and returns them.
func (c *cursor) takeWhile(ok func(rune) bool) string {
	rest := c.rest()
	taken := rest[:len(rest)-len(strings.TrimLeftFunc(rest, ok))]
	c.at += len(taken)
	return taken
}

func (c *cursor) skipSpace() string { return c.takeWhile(unicode.IsSpace) }

// take passes any space, and then prefix if that comes next.
func (c *cursor) take(prefix string) bool {
	c.skipSpace()
	if !c.sees(prefix) {
		return false
	}
	c.at += len(prefix)
	return true
}

// takeWord is take for a whole word.
func (c *cursor) takeWord(word string) bool {
	start := c.at
	if c.name() == word {
		return true
	}
	c.at = start
	return false
}

// name passes any space and an identifier, and returns the identifier or "".
func (c *cursor) name() string {
	c.skipSpace()
	if r, _ := utf8.DecodeRuneInString(c.rest()); '0' <= r && r <= '9' {
		return ""
	}
	return c.takeWhile(inName)
}

func inName(r rune) bool {
	return r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M) || r > 0xffff || r == '\u200c' || r == '\u200d'
}

// ended passes any space, and reports whether no more than a comment is left.
func (c *cursor) ended() bool {
	c.skipSpace()
	return c.at == len(c.text) || c.sees("//")
}

// comment returns the comment that the cursor stands at, or "".
func (c *cursor) comment() string { return strings.TrimSpace(strings.TrimLeft(c.rest(), "/")) }

// expected fails with what should have come next, and what did.
func (c *cursor) expected(what string) {
	if c.skipSpace(); c.rest() == "" {
		c.fail("expected %s before the end of the line", what)
		return
	}
	c.fail("expected %s, found %.20q", what, strings.Fields(c.rest())[0])
}

func (c *cursor) expect(prefix string) {
	if !c.take(prefix) {
		c.expected(prefix)
	}
}
