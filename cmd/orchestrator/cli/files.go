package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readJSON returns the one JSON value in a file, as UTF-8 with no byte order mark.
func readJSON(path string) (value json.RawMessage, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), text)
	if err != nil {
		return nil, fmt.Errorf("%s: save it as UTF-8: %w", path, err)
	}
	err = json.Unmarshal(text, &value)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(text[:bad.Offset], []byte("\n")), err)
	}
	return value, err
}

// replaceFile gives path the bytes that fill writes, once they are all on disk, or
// leaves it as it was.
func replaceFile(path string, mode os.FileMode, fill func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // After the rename there is nothing to remove.
	if err = fill(draft); err == nil {
		err = errors.Join(draft.Chmod(mode), draft.Sync())
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
