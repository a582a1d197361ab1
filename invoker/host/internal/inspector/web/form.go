package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// A Form is a change that a page can post. The script shows the answer, or the error until it is
// dismissed, and then refreshes the page.
type Form struct {
	// Ask, if set, is a dry run and must change nothing. If it returns a question, Do is called only
	// once the user has confirmed. A program that posts the form is not asked.
	Ask func(*Request) (*Question, error)
	Do  func(*Request) (Answer, error)
	// Wait bounds both together. The default is five seconds.
	Wait time.Duration
	// Harmless says that it changes nothing in the world, so a read-only site allows it.
	Harmless bool
}

// A Question is what the user must confirm. All of it is plain text.
type Question struct {
	// Title is the question itself, and Text a sentence or two below it.
	Title string `json:"title"`
	Text  string `json:"text,omitzero"`
	// Effects list what the change would do.
	Effects []string `json:"effects,omitzero"`
	// Warning stands out below them, as in "This cannot be undone."
	Warning string `json:"warning,omitzero"`
	// Verb is on the button that confirms.
	Verb string `json:"verb"`
	// Fields are added to the confirmed form, so that Do can tell whether the dry run still holds.
	Fields map[string]string `json:"fields,omitzero"`
}

// An Answer says what a form has done.
type Answer struct {
	// Text is shown for a moment. If it is empty, the refreshed page speaks for itself.
	Text string
	// Goto, if set, is the address on this site that the browser then opens.
	Goto string
}

// Sent answers a form that has put an event in the stream under a sequence, or has failed to.
func Sent(sequence uint64, err error) (Answer, error) {
	// It is in the stream all the same, and an operator told of a failure would send it again.
	if sequence != 0 && errors.Is(err, context.DeadlineExceeded) {
		return Answer{Text: fmt.Sprintf("Queued as event %d, behind others. Do not send it again.", sequence)}, nil
	}
	return Answer{Text: fmt.Sprintf("Sent as event %d", sequence)}, err
}

const (
	// maxForm has room for the largest event with every byte percent-encoded.
	maxForm = 1 << 20
	// AskHeader marks a post that the user has not yet confirmed.
	AskHeader = "Inspector-Ask"
)

// Form mounts a form at a path. Success is 202 with a line of text, and a question is 200 with JSON.
func (s *Site) Form(path string, f Form) {
	s.harmless[path] = f.Harmless
	s.Handle("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(2 * requestWait)) // Not every writer has a deadline.
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if err := r.ParseForm(); err != nil {
			Fail(w, BadRequest(fmt.Errorf("read form: %w", err)))
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), cmp.Or(f.Wait, requestWait))
		defer cancel()
		if err := f.serve(w, &Request{r.WithContext(ctx)}); err != nil {
			Fail(w, err)
		}
	})
}

func (f Form) serve(w http.ResponseWriter, r *Request) error {
	// A browser posts the form itself if JavaScript is off, and then cannot show a question.
	scriptless := r.Header.Get("Sec-Fetch-Mode") == "navigate"
	if f.Ask != nil && (scriptless || r.Header.Get(AskHeader) != "") {
		switch question, err := f.Ask(r); {
		case err != nil:
			return err
		case question != nil && scriptless:
			return BadRequest(errors.New("nothing was changed: this needs a confirmation, for which the page needs JavaScript"))
		case question != nil:
			answer(w, http.StatusOK, "application/json", question.encode())
			return nil
		}
	}
	done, err := f.Do(r)
	if err != nil {
		return err
	}
	if done.Goto != "" {
		w.Header().Set("Location", done.Goto)
	}
	answer(w, http.StatusAccepted, "text/plain", done.Text+"\n")
	return nil
}

// encode spells out control characters first, since decoding the JSON would bring them back.
func (q Question) encode() string {
	q.Effects = slices.Clone(q.Effects)
	for i, effect := range q.Effects {
		q.Effects[i] = visible(effect)
	}
	q.Title, q.Text, q.Warning, q.Verb = visible(q.Title), visible(q.Text), visible(q.Warning), visible(q.Verb)
	text, _ := json.Marshal(q) // Strings always encode.
	return string(text)
}
