//go:build unix

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	inBrowser   = flag.Bool("browser", false, "run the tests that drive the inspector in headless Chromium")
	screenshots = flag.String("screenshots", "", "with -browser, the folder to write pictures of the inspector's pages to")
)

const (
	desktopWidth, phoneWidth, windowHeight = 1360, 375, 800
	// stepLimit bounds one step in the browser. Only a failing test uses it up.
	stepLimit = 30 * time.Second
)

// chromium is shared by all tests, since it takes longer to start than most of them take to run.
var chromium sharedChromium

type sharedChromium struct {
	once   sync.Once
	ctx    context.Context
	cancel func()
	err    error
}

func (c *sharedChromium) start() (context.Context, error) {
	c.once.Do(func() {
		// The defaults turn off background networking, sync and the first run.
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.Flag("disable-lcd-text", true),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
		allocator, cancel := chromedp.NewExecAllocator(context.Background(), options...)
		c.ctx, _ = chromedp.NewContext(allocator) // It ends with the allocator.
		c.cancel, c.err = cancel, chromedp.Do(c.ctx)
	})
	return c.ctx, c.err
}

func (c *sharedChromium) stop() {
	if c.cancel != nil {
		c.cancel()
	}
}

// A browser is one test's window of headless Chromium. Its methods wait for what they name.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser skips the test without -browser, and otherwise makes it parallel. The test fails if
// a page throws, logs an error or breaks its content security policy.
func newBrowser(t *testing.T) browser {
	t.Helper()
	if !*inBrowser {
		t.Skip("it needs Chromium: run it with -browser")
	}
	t.Parallel()
	shared, err := chromium.start()
	require.NoError(t, err)
	ctx, cancel := chromedp.NewContext(shared, chromedp.WithNewBrowserContext())
	require.NoError(t, chromedp.Do(ctx))
	var watching sync.WaitGroup
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for m, err := range messages {
			// A refusal, or a server that a test has stopped, is logged as a failed load.
			missingAsset := strings.Contains(m.URL, "/assets/") && strings.Contains(m.Text, "404")
			expected := strings.HasPrefix(m.Text, "Failed to load resource") && !missingAsset
			if err == nil && (m.Type == "error" || m.Type == chromedp.ConsoleException) && !expected {
				t.Errorf("the browser's console says: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	b := browser{t, ctx}
	// Only one window has the real focus, and tests run side by side.
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	b.width(desktopWidth)
	return b
}

func (b browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepLimit)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.fail(what, err)
	}
}

func (b browser) fail(what string, cause any) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepLimit)
	defer cancel()
	shown, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`document.body.innerText`)) // It only adds to the message.
	b.t.Errorf("%s: %v\nThe page says:\n%.3000s", what, cause, shown)
	b.picture("failure-" + filepath.Base(b.t.Name()))
	b.t.FailNow()
}

// script formats JavaScript, with each %s an argument as JSON.
func script(format string, args ...any) string {
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i], _ = json.Marshal(arg) // Tests pass strings and numbers.
	}
	return fmt.Sprintf(format, encoded...)
}

// evaluate returns the value of an expression, or of the promise that it makes.
func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepLimit)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.fail(expression, err)
	}
	return value
}

// until waits for an expression to be true, on this page or on one that it leads to. A page that is
// half parsed does not count, since a test would go on to read only some of its rows.
func (b browser) until(expression string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepLimit)
	defer cancel()
	for tick := time.Tick(20 * time.Millisecond); ; {
		ok, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState !== "loading" && Boolean(`+expression+")"))
		if ok {
			return
		}
		select {
		case <-tick:
		case <-ctx.Done():
			b.fail("waited for "+expression, err)
		}
	}
}

func (b browser) open(url string) {
	b.t.Helper()
	b.do(url, chromedp.Navigate(url))
}

// matches is an expression for the visible elements that a selector finds.
func matches(css string) string {
	return script(`[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility({visibilityProperty: true}))`, css)
}

func (b browser) sees(css string) {
	b.t.Helper()
	b.until(matches(css) + ".length")
}

func (b browser) seesNo(css string) {
	b.t.Helper()
	b.until("!" + matches(css) + ".length")
}

// seesText waits until some match holds the text.
func (b browser) seesText(css, text string) {
	b.t.Helper()
	b.until(matches(css) + script(`.some((e) => (e.innerText ?? e.textContent).includes(%s))`, text))
}

// text returns that of the first match.
func (b browser) text(css string) string {
	b.t.Helper()
	b.sees(css)
	return b.texts(css)[0]
}

// texts returns that of every match, and does not wait.
func (b browser) texts(css string) []string {
	b.t.Helper()
	return evaluate[[]string](b, matches(css)+`.map((e) => e.innerText ?? e.textContent)`)
}

// ready waits until the page takes input. It takes none just after a form is posted.
func (b browser) ready() {
	b.t.Helper()
	b.until(`document.readyState === "complete" && !document.documentElement.hasAttribute("data-busy")`)
}

// aim moves the pointer to the first match, and returns where that is once it would take a click.
func (b browser) aim(css string) (x, y float64) {
	b.t.Helper()
	b.until(`(() => {
		const e = ` + matches(css) + `[0];
		return e && !e.disabled;
	})()`)
	// The page may change until the pointer is on the control, so it is found again after each move.
	var last *[2]float64
	for deadline := time.Now().Add(stepLimit); time.Now().Before(deadline); {
		b.ready()
		at := evaluate[*[2]float64](b, `(() => {
			const e = `+matches(css)+`[0];
			e?.scrollIntoView({block: "center", inline: "nearest"});
			const box = e?.getClientRects()[0], at = box && [box.x + box.width / 2, box.y + box.height / 2];
			const free = at && (e instanceof SVGElement || e.contains(document.elementFromPoint(...at)));
			return free && !document.documentElement.hasAttribute("data-busy") ? at : null;
		})()`)
		if at != nil && last != nil && *at == *last {
			return at[0], at[1]
		}
		if last = at; at != nil {
			b.do("point at "+css, chromedp.MouseEvent("mouseMoved", at[0], at[1]))
		}
	}
	b.fail(css, "it is covered, or never holds still")
	return 0, 0
}

// click clicks with the mouse, and then takes the pointer away, since the page holds still under it.
func (b browser) click(css string) {
	b.t.Helper()
	b.do("click "+css, chromedp.MouseClickXY(b.aim(css)), chromedp.MouseEvent("mouseMoved", 0, 0))
}

// twice runs a step, and again after a gap. If a busy machine delays the second, it is still
// stamped with the time at which the user made it, as real input is.
func (b browser) twice(gap time.Duration, step func(at time.Time) chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	first := time.Now()
	b.do("first press", step(first))
	b.do("second press", chromedp.Sleep(time.Until(first.Add(gap))), step(first.Add(gap)))
	b.ready()
}

func stamp(at time.Time) input.TimeSinceEpoch {
	return input.TimeSinceEpoch(float64(at.UnixMicro()) / 1e6)
}

func clickAt(x, y float64, at time.Time) chromedp.Action[chromedp.Void] {
	return chromedp.MouseClickXY(x, y, func(p *input.DispatchMouseEventParams) { p.Timestamp = stamp(at) })
}

func enterAt(at time.Time) chromedp.Action[chromedp.Void] {
	return chromedp.KeyEvent(kb.Enter, func(p *input.DispatchKeyEventParams) { p.Timestamp = stamp(at) })
}

func (b browser) doubleClick(css string, gap time.Duration) {
	b.t.Helper()
	x, y := b.aim(css)
	b.twice(gap, func(at time.Time) chromedp.Action[chromedp.Void] { return clickAt(x, y, at) })
}

// press sends keys to whatever has the focus. Package kb names those such as Enter.
func (b browser) press(keys string) {
	b.t.Helper()
	b.ready()
	b.do("press "+keys, chromedp.KeyEvent(keys))
}

func (b browser) focus(css string) {
	b.t.Helper()
	b.sees(css)
	b.ready()
	evaluate[bool](b, matches(css)+`[0].focus(), true`)
}

// fill replaces the value of a field, or chooses the option of a select that has the value.
func (b browser) fill(css, value string) {
	b.t.Helper()
	b.focus(css)
	b.until(`(() => {
		const e = ` + matches(css) + script(`[0], value = %s;
		if ((e.value = value, e.value) !== value) return false;
		for (const name of ["input", "change"]) e.dispatchEvent(new Event(name, {bubbles: true}));
		return true;
	})()`, value))
}

// confirm answers yes to the open question, and returns its text.
func (b browser) confirm() string {
	b.t.Helper()
	question := b.text("#confirm[open]")
	b.click("#confirm-yes")
	return question
}

func (b browser) width(pixels int64) {
	b.t.Helper()
	b.do("resize", chromedp.EmulateViewport(pixels, windowHeight))
}

func (b browser) colorScheme(name string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	require.NoError(b.t, err)
}

// shoot asserts that the page needs no sideways scrolling on a desktop or on a phone. With
// -screenshots, it also writes NAME.png and, in dark colours, NAME-phone.png.
func (b browser) shoot(name string) {
	b.t.Helper()
	b.ready() // After a link is followed, elements can be found before the stylesheets have loaded.
	const overflow = `document.documentElement.scrollWidth - document.documentElement.clientWidth`
	assert.Zero(b.t, evaluate[int](b, overflow), "pixels by which %s is too wide", name)
	b.picture(name)
	b.width(phoneWidth)
	b.colorScheme("dark")
	assert.Zero(b.t, evaluate[int](b, overflow), "pixels by which %s is too wide for a phone", name)
	b.picture(name + "-phone")
	b.colorScheme("light")
	b.width(desktopWidth)
}

// picture writes the whole page, with -screenshots.
func (b browser) picture(name string) {
	b.t.Helper()
	b.capture(name, chromedp.FullScreenshot(100))
}

func (b browser) capture(name string, screenshot chromedp.Action[[]byte]) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	ctx, cancel := context.WithTimeout(b.ctx, stepLimit)
	defer cancel()
	_, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.querySelector("#notice")?.replaceChildren(), true`))
	assert.NoError(b.t, err)
	picture, err := chromedp.Run(ctx, screenshot)
	require.NoError(b.t, err)
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o755))
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
}
