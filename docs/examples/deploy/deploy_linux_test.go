// Package deploy_test runs the lines of the Dockerfile and of the systemd unit, with neither Docker nor systemd.
package deploy_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var deploy = flag.Bool("deploy", false, "build the program as the Dockerfile does, and run it; this needs systemd-analyze")

const anyPort = "127.0.0.1:0"

// line returns what follows a pattern on the one line of a file that starts with it.
func line(t *testing.T, file, pattern string) string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	found := regexp.MustCompile("(?m)^"+pattern+"(.*)$").FindAllStringSubmatch(string(text), -1)
	require.Len(t, found, 1, "lines of %s that start with %s", file, pattern)
	return found[0][1]
}

func arguments(t *testing.T, instruction string) (args []string) {
	require.NoError(t, json.Unmarshal([]byte(line(t, "Dockerfile", instruction)), &args), "an image with no shell needs the form of a JSON list")
	return args
}

// buildImage returns a folder with what the Dockerfile builds and copies, but for the certificates.
func buildImage(t *testing.T) (root string) {
	if !*deploy {
		t.Skip("a long build: run it with -deploy")
	}
	out, root := t.TempDir(), t.TempDir()
	script := "CGO_ENABLED" + line(t, "Dockerfile", "RUN CGO_ENABLED")
	for _, copied := range []string{"COPY --from=build /out/", `COPY --from=build --chown=\S+ /out/`} {
		from, to, _ := strings.Cut(line(t, "Dockerfile", copied), " ")
		if strings.HasSuffix(from, "/") {
			from += "."
		}
		script += " && cp -R /out/" + from + " " + root + to
	}
	build := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(script, " /out/", " "+out+"/"))
	build.Dir = "../../.."
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return root
}

func command(t *testing.T, env, args []string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stderr = env, t.Output()
	return cmd
}

// serve starts a command and waits for its ready line. stop requires a clean exit.
func serve(t *testing.T, cmd *exec.Cmd) (http string, stop func()) {
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test kills it, unless it has stopped.
	ready, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	_, http, _ = strings.Cut(strings.TrimSpace(ready), "http=http://")
	return http, func() {
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		require.NoError(t, cmd.Wait())
	}
}

func TestDockerfile(t *testing.T) {
	root, owner := buildImage(t), line(t, "Dockerfile", "USER ")
	assert.Equal(t, owner, strings.Fields(line(t, "Dockerfile", "COPY --from=build --chown="))[0])
	user, err := strconv.Atoi(strings.Split(owner, ":")[0])
	require.NoError(t, err)
	assert.NotZero(t, user, "root")

	env := append(strings.Fields(line(t, "Dockerfile", "ENV ")), "THROUGHLINE_GAME_PASSWORD=one", "THROUGHLINE_ADMIN_PASSWORD=two")
	// inImage runs as the image's user, who has no capabilities and sees no file but the image's.
	inImage := func(http string, args []string) *exec.Cmd {
		cmd := command(t, append(slices.Clip(env), "THROUGHLINE_HTTP="+http), args)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{
			Chroot: root, Cloneflags: syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	entrypoint, cmd, health := arguments(t, "ENTRYPOINT "), arguments(t, "CMD "), arguments(t, "HEALTHCHECK .*CMD ")
	assert.Contains(t, cmd, "0.0.0.0:"+line(t, "Dockerfile", "EXPOSE "))

	http, stop := serve(t, inImage(anyPort, slices.Concat(entrypoint, cmd, []string{"--listen", anyPort})))
	require.NoError(t, inImage(http, health).Run())
	stop()
	assert.EqualError(t, inImage(http, health).Run(), "exit status 1")
	assert.FileExists(t, filepath.Join(root, line(t, "Dockerfile", "VOLUME "), "journal.db"))
	require.NoError(t, inImage(http, append(entrypoint, "compact")).Run())
}

func TestUnit(t *testing.T) {
	const unit = "throughline.service"
	root, state := buildImage(t), t.TempDir()
	assert.Equal(t, "notify", line(t, unit, "Type="))
	assert.NotContains(t, []string{"", "root", "0"}, line(t, unit, "User="))
	here := strings.NewReplacer("/usr/local/bin", root, "/var/lib/"+line(t, unit, "StateDirectory="), state)

	text, err := os.ReadFile(unit)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(root, unit), []byte(here.Replace(string(text))), 0o600))
	require.NoError(t, command(t, nil, []string{"systemd-analyze", "verify", "--recursive-errors=no", filepath.Join(root, unit)}).Run())

	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(t.TempDir(), "notify")})
	require.NoError(t, err)
	defer socket.Close()
	env := []string{"NOTIFY_SOCKET=" + socket.LocalAddr().String(), "THROUGHLINE_LISTEN=" + anyPort, "THROUGHLINE_HTTP=" + anyPort}
	start := strings.Fields(here.Replace(line(t, unit, "ExecStart=")))
	_, stop := serve(t, command(t, env, start))
	require.NoError(t, socket.SetReadDeadline(time.Now().Add(time.Minute)))
	notice := make([]byte, 64)
	n, err := socket.Read(notice)
	require.NoError(t, err)
	assert.Equal(t, "READY=1", string(notice[:n]))
	stop()
	assert.FileExists(t, filepath.Join(state, "journal.db"))

	wrong := command(t, append(env, "THROUGHLINE_KEEP=soon"), start)
	assert.EqualError(t, wrong.Run(), "exit status "+line(t, unit, "RestartPreventExitStatus="))
}
