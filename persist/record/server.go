package record

// ServerPrefix, then a game server's name, holds a [Server].
const ServerPrefix = "g"

// A Server is the play clock of one game server, which its players share.
type Server struct {
	// The clock showed Played at Since, and runs from then to Until. Those two are on the
	// world's clock.
	Played, Since, Until int64
}

// EncodeServer returns the value of a server's key.
func EncodeServer(s Server) []byte {
	return encode(func(w *writer) {
		w.array(3)
		w.int(s.Played)
		w.int(s.Since)
		w.int(s.Until)
	})
}

// DecodeServer reverses [EncodeServer].
func DecodeServer(data []byte) (Server, error) {
	return decode("server", data, func(r *reader) Server {
		defer r.skip(r.fields(3))
		return Server{Played: r.int(), Since: r.int(), Until: r.int()}
	})
}
