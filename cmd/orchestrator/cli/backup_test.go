package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBackupReplacesNoOtherKindOfFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "records.db")
	require.NoError(t, os.WriteFile(path, []byte("a store"), 0o600))
	err := (&backupCommand{File: path}).Run(t.Context(), console{})
	assert.ErrorContains(t, err, "not a backup")
}
