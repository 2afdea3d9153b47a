package ollama

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/pawl/pawl/internal/effect/model"
)

const (
	defaultHost = "127.0.0.1"
	defaultPort = "11434"
)

// ParseHost reads OLLAMA_HOST as Ollama does. The host and the port may each be
// left out, but a URL with no port means its scheme's port.
func ParseHost(setting string) (*url.URL, error) {
	address := strings.Trim(setting, " \t\r\n\"'")
	if !strings.Contains(address, "://") {
		authority, path, _ := strings.Cut(address, "/")
		host, port, err := net.SplitHostPort(authority)
		if err != nil {
			host = strings.Trim(authority, "[]")
		}
		address = "http://" + net.JoinHostPort(cmp.Or(host, defaultHost), cmp.Or(port, defaultPort)) + "/" + path
	}
	base, ok := model.ParseURL(address)
	if !ok {
		return nil, errors.New("OLLAMA_HOST is not HOST, HOST:PORT or an http or https URL with no password or query; write it like " + defaultHost + ":" + defaultPort)
	}
	return base, nil
}
