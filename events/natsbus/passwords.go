package natsbus

import (
	"crypto/rand"
	"fmt"
	"regexp"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/crypto/bcrypt"
)

const (
	ownUser    = "throughline"
	hashLength = 60
)

// hashPrefix is how the server tells a bcrypt hash from a password.
var hashPrefix = regexp.MustCompile(`^\$2[abxy]\$\d\d\$`)

// addOwnLogin gives this process the admin's rights under a password that nobody else learns,
// since of the admin's it may have only a hash. It refuses a hash that nobody could log in with.
func (s *Server) addOwnLogin(opts *server.Options) error {
	var admin *server.User
	for _, user := range opts.Users {
		if _, err := bcrypt.Cost([]byte(user.Password)); hashPrefix.MatchString(user.Password) && (err != nil || len(user.Password) != hashLength) {
			return fmt.Errorf("the %s password starts as a bcrypt hash does, but is not a whole one", user.Username)
		}
		if user.Username == adminUser {
			admin = user
		}
	}
	if admin == nil {
		return nil
	}
	s.own.User, s.own.Password = ownUser, rand.Text()
	// It is hashed only because the server warns of any password that is not.
	hash, err := bcrypt.GenerateFromPassword([]byte(s.own.Password), bcrypt.MinCost)
	if err != nil {
		return fmt.Errorf("set up logins: %w", err)
	}
	opts.Users = append(opts.Users, &server.User{Username: ownUser, Password: string(hash), Account: admin.Account})
	return nil
}
