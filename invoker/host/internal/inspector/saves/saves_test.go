package saves_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/saves"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	store "github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A oneSave is a store with a single save, whose file is at path. Saving takes an hour.
type oneSave struct {
	store.Store
	save persist.Save
	path string
}

func (s *oneSave) List(context.Context) ([]persist.Save, error) { return []persist.Save{s.save}, nil }

func (s *oneSave) Save(ctx context.Context, name string, p rpc.Progress) (persist.Save, error) {
	p.Report("saving", 12345)
	<-time.After(time.Hour)
	return persist.Save{Name: name, Bytes: 7}, ctx.Err()
}

func (s *oneSave) Read(_ context.Context, _ string, read func(*os.File) error) error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

func (s *oneSave) site(cluster bool) *web.Site {
	site := webtest.NewSite()
	export := func(context.Context, admin.OwnerRequest, rpc.Progress) (json.RawMessage, error) {
		return []byte("{}"), nil
	}
	saves.Mount(site, saves.World{Saves: s, Export: export, Cluster: cluster})
	return site
}

func saveOf(t *testing.T, file []byte) *oneSave {
	s := &oneSave{save: persist.Save{Name: "a", Bytes: int64(len(file))}, path: filepath.Join(t.TempDir(), "a.save")}
	require.NoError(t, os.WriteFile(s.path, file, 0o600))
	return s
}

func archive(t *testing.T, size int) []byte {
	var file bytes.Buffer
	w := record.NewArchiveWriter(&file)
	require.NoError(t, w.Add("k", bytes.Repeat([]byte("v"), size)))
	require.NoError(t, w.Close())
	return file.Bytes()
}

func named(name string) url.Values { return url.Values{"name": {name}} }

func TestUsersTextStaysText(t *testing.T) {
	s := &oneSave{save: persist.Save{Name: webtest.Hostile, Damage: webtest.Hostile}}
	webtest.StaysText(t, s.site(false), "/saves")
}

func TestALongSaveOutlastsItsRequestAndShowsItsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := new(oneSave).site(false)
		assert.Equal(t, "Saving monday…\n", webtest.Expect(t, site, http.StatusAccepted, webtest.Post("/saves/save", named("monday"))))
		<-time.After(30 * time.Minute)
		assert.Contains(t, webtest.Expect(t, site, http.StatusOK, webtest.Get("/saves")), "saving, 12,345 records so far · 30m 1s")
		assert.Contains(t, webtest.Expect(t, site, http.StatusConflict, webtest.Post("/saves/save", named("tuesday"))), "has yet to finish")
		<-time.After(30 * time.Minute)
		assert.Contains(t, webtest.Expect(t, site, http.StatusOK, webtest.Get("/saves")), "Saved monday, 7 B.")
	})
}

func TestRefusalsNameTheirCause(t *testing.T) {
	s := &oneSave{save: persist.Save{Name: "a", Damage: "it is truncated"}}
	site := s.site(false)
	assert.Contains(t, webtest.Expect(t, site, http.StatusBadRequest, webtest.Post("/saves/save", named("../a"))), "1 to 64 letters")
	assert.Contains(t, webtest.Expect(t, site, http.StatusNotFound, webtest.Post("/saves/delete", named("b"))), "no save has this name")
	assert.Contains(t, webtest.Expect(t, site, http.StatusNotFound, webtest.Get("/saves/download?name=b")), "no save has this name")
	assert.Contains(t, webtest.Expect(t, site, http.StatusConflict, webtest.Post("/saves/load", named("a"))), "it is truncated")
	assert.Contains(t, webtest.Expect(t, s.site(true), http.StatusConflict, webtest.Post("/saves/load", named("a"))), "a cluster cannot load")
	webtest.Expect(t, site, http.StatusBadRequest, webtest.Get("/export?name=nobody"))
}

func TestARefusedDownloadIsAPageForABrowserAndTextForAProgram(t *testing.T) {
	site, r := (&oneSave{}).site(false), webtest.Get("/export?name=nobody")
	cause := webtest.Expect(t, site, http.StatusBadRequest, r)
	assert.NotContains(t, cause, "<nav")
	r.Header.Set("Accept", "text/html,*/*;q=0.8")
	assert.Regexp(t, `(?s)<nav.*class="error">[^<]*nobody`, webtest.Expect(t, site, http.StatusBadRequest, r))

	// That page goes on asking its own address for the world's status, which must export nothing.
	r = webtest.Get("/export?name=player.1")
	r.Header.Set("Inspector-Frame-Only", "yes")
	assert.Contains(t, webtest.Expect(t, site, http.StatusOK, r), "<nav")
}

func TestAConfirmationHoldsOnlyForTheSaveThatItWasAbout(t *testing.T) {
	s := &oneSave{save: persist.Save{Name: "a"}}
	site := s.site(false)
	for _, path := range []string{"/saves/save", "/saves/load", "/saves/delete"} {
		form := named("a")
		question := webtest.Ask(t, site, path, form)
		assert.Contains(t, question.Warning, "cannot be undone")
		for name, value := range question.Fields {
			form.Set(name, value)
		}
		s.save.At = s.save.At.Add(time.Millisecond)
		assert.Contains(t, webtest.Expect(t, site, http.StatusConflict, webtest.Post(path, form)), "has been saved again")
	}
}

func TestADownloadIsWholeOrFails(t *testing.T) {
	download := func(file []byte) (status int, got []byte, err error) {
		server := httptest.NewServer(saveOf(t, file).site(false))
		defer server.Close()
		response, err := server.Client().Get(server.URL + "/saves/download?name=a")
		require.NoError(t, err)
		defer response.Body.Close()
		got, err = io.ReadAll(response.Body)
		return response.StatusCode, got, err
	}
	framing := len(archive(t, 0))
	for _, size := range []int{100, 512<<10 - framing, 512<<10 - framing + 1, 600 << 10} {
		whole := archive(t, size)
		_, got, err := download(whole)
		require.NoError(t, err)
		require.True(t, bytes.Equal(whole, got), size)

		flipped := bytes.Clone(whole)
		flipped[len(whole)-1]++
		for _, damaged := range [][]byte{flipped, whole[:len(whole)-1], append(whole, 0)} {
			if status, _, err := download(damaged); size == 100 {
				assert.Equal(t, http.StatusConflict, status)
			} else {
				assert.ErrorIs(t, err, io.ErrUnexpectedEOF, size)
			}
		}
	}
}

func TestAReadOnlySiteGivesNoDownload(t *testing.T) {
	site := saveOf(t, archive(t, 1)).site(false)
	for _, target := range []string{"/saves/download?name=a", "/export?name=player.1"} {
		site.ReadOnly = false
		webtest.Expect(t, site, http.StatusOK, webtest.Get(target))
		site.ReadOnly = true
		assert.Contains(t, webtest.Expect(t, site, http.StatusForbidden, webtest.Get(target)), "--http-token")
	}
}
