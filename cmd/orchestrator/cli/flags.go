package cli

import (
	"fmt"
	"math"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/events/natsbus"
)

// The group of a flag also tells serve which kind of NATS it belongs to.
const (
	embeddedGroup = "embedded"
	externalGroup = "external"
	loginGroup    = "login"
)

var flagGroups = []kong.Group{
	{Key: embeddedGroup, Title: "Embedded NATS:"},
	{Key: externalGroup, Title: "Your own NATS:"},
	{Key: "cluster", Title: "Into a cluster:"},
	{Key: loginGroup, Title: "Logging in to NATS:"},
	{Key: "limits", Title: "Limits:"},
}

// jsonFlag is embedded by the commands that read.
type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

// loginFlags have the names and variables that the NATS tools give them.
type loginFlags struct {
	User     string `env:"NATS_USER" placeholder:"NAME" help:"User name."`
	Password string `env:"NATS_PASSWORD" placeholder:"TEXT" help:"The user's password."`
	Token    string `env:"NATS_TOKEN" placeholder:"TEXT" help:"Token."`
	Creds    string `env:"NATS_CREDS" placeholder:"FILE" help:"User credentials."`
	NKey     string `name:"nkey" env:"NATS_NKEY" placeholder:"FILE" help:"NKey seed."`
	TLSCert  string `name:"tlscert" env:"NATS_CERT" placeholder:"FILE" help:"Client certificate."`
	TLSKey   string `name:"tlskey" env:"NATS_KEY" placeholder:"FILE" help:"The certificate's private key."`
	TLSCA    string `name:"tlsca" env:"NATS_CA" placeholder:"FILE" help:"Certificate authorities to trust."`
	TLSFirst bool   `name:"tlsfirst" env:"NATS_TLSFIRST" help:"Shake hands before the server's greeting."`
}

func (f loginFlags) at(url string) natsbus.ClientConfig {
	return natsbus.ClientConfig{
		URL:  url,
		User: f.User, Password: f.Password, Token: f.Token,
		Creds: f.Creds, NKey: f.NKey,
		TLSCert: f.TLSCert, TLSKey: f.TLSKey, TLSCA: f.TLSCA, TLSFirst: f.TLSFirst,
	}
}

// A byteSize is a flag such as 4GiB, 500MB or 1048576.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("want a size such as 512MiB, not %q", text)
	}
	*s = byteSize(n)
	return nil
}
