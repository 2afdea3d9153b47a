package adapter

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/tool/oauth"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// CallIDVariable gives a program the id of its call.
const CallIDVariable = "PAWL_CALL_ID"

// Host is what this process offers to the tools of one machine.
type Host struct {
	// Dir is the folder of the machine file.
	Dir       string
	Funcs     map[string]tool.Func
	LookupEnv func(name string) (string, bool)
	// Hide and Cache are as in [tool.Call].
	Hide  []string
	Cache string
	// Tokens are shared by all the runs of the process.
	Tokens *oauth.Cache
}

// Getenv gives the value of one of pawl's own variables, or "" if it is not set.
func (h *Host) Getenv(name string) string {
	v, _ := h.LookupEnv(name)
	return v
}

// Environment is the whole environment of a program that t starts, as NAME=VALUE.
func (h *Host) Environment(t *machine.Tool, callID string) []string {
	env := []string{"PATH=" + h.Getenv("PATH"), CallIDVariable + "=" + callID}
	for _, v := range t.Env {
		if v.Value != nil {
			env = append(env, v.Name+"="+*v.Value)
		} else if inherited, set := h.LookupEnv(v.From); set {
			env = append(env, v.Name+"="+inherited)
		}
	}
	return env
}

// Header gives the headers of t's requests, with their variables filled in, and with the
// arguments of a call that [machine.Tool.CheckArgs] accepts.
func (h *Host) Header(t *machine.Tool, args map[string]any) http.Header {
	header := http.Header{}
	for _, field := range t.Headers() {
		text, _ := field.Fill(args)
		header.Set(field.Name, text+strings.TrimSpace(h.Getenv(field.Env)))
	}
	return header
}

// CheckHeaders names the first variable that t's headers need and that is empty.
func (h *Host) CheckHeaders(t *machine.Tool) error {
	for _, field := range t.Headers() {
		if field.Env != "" && h.Getenv(field.Env) == "" {
			return fmt.Errorf("the tool %s needs %s, for its header %s; set it", t.Name, field.Env, field.Name)
		}
	}
	return nil
}

// Locate looks for the program that argv starts or, with no argv, for the machine's folder.
func (h *Host) Locate(t *machine.Tool, argv ...string) (err error) {
	if len(argv) > 0 {
		err = process.Command{Argv: argv, Dir: h.Dir, Env: h.Environment(t, "")}.Check()
	} else if _, missing := os.Stat(cmp.Or(h.Dir, ".")); missing != nil {
		err = fmt.Errorf("there is no folder %s", h.Dir)
	}
	if err != nil {
		return fmt.Errorf("this host lacks what the tool %s needs: %w", t.Name, err)
	}
	return nil
}

// NoSandbox reports whether the user has opted out of the sandbox.
func (h *Host) NoSandbox() bool { return sandbox.Disabled(h.Getenv) }

// Unusable is the error for a tool that err keeps from being used.
func Unusable(t *machine.Tool, err error) error {
	return fmt.Errorf("the tool %s can't be used: %w", t.Name, err)
}
