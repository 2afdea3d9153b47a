package tofu

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/must"
)

func withBackend(kind string) string {
	return "terraform {\n  backend \"" + kind + "\" {}\n}\n" + service
}

func (p *project) wantTarget(s summary, want string) {
	p.Helper()
	if got := string(value.Canonical(s.target)); got != want {
		p.Errorf("the target is %s, want %s", got, want)
	}
}

// wantSize checks the size of the service in a state.
func (p *project) wantSize(state, want string) {
	p.Helper()
	if !strings.Contains(state, `"`+want+`"`) {
		p.Errorf("the service is not %s in the state %s", want, state)
	}
}

func TestMachinesShareAFolder(t *testing.T) {
	eachProgram(t, withBackend("local")+`module "outside" { source = "../outside" }`, func(p *project) {
		p.write("../outside/main.tf", "")
		p.write("envs/prod.hcl", `path = "prod.tfstate"`)
		// Each is named for the file that holds its state.
		machines := map[string]*project{
			"terraform.tfstate": p,
			"prod.tfstate":      p.machine("TF_CLI_ARGS_init=-backend-config=envs/prod.hcl"),
			"terraform.tfstate.d/blue/terraform.tfstate":  p.machine("TF_WORKSPACE=blue"),
			"terraform.tfstate.d/green/terraform.tfstate": p.machine("TF_WORKSPACE=green"),
		}
		for _, round := range []string{"first ", "second "} {
			var all sync.WaitGroup
			for file, m := range machines {
				all.Go(func() {
					s, err := m.tryPlan("apply", object{"size": round + file})
					if err == nil {
						err = m.apply(s.(summary))
					}
					if err != nil {
						p.Errorf("%s%s: %v", round, file, err)
					}
				})
			}
			all.Wait()
			for file := range machines {
				p.wantSize(p.read(file), round+file)
			}
		}
		s := p.machine("TF_WORKSPACE=red", "TF_CLI_ARGS_init=-backend-config=workspace_dir=others").plan("apply", nil)
		p.wantTarget(s, `{"backend":{"settings":{"workspace_dir":"others"},"type":"local"},"workspace":"red"}`)
	})
}

func TestApplyGoesOnlyWhereItWasPlanned(t *testing.T) {
	p := newProject(t, service)
	p.write(".terraform/environment", "chosen-by-hand")
	p.wantTarget(p.plan("apply", nil), `{"backend":{"settings":{},"type":"local"},"workspace":"default"}`)

	s := p.machine("TF_WORKSPACE=staging").plan("apply", nil)
	p.machine("TF_WORKSPACE=prod").refuses(s, "another TF_WORKSPACE")
	p.machine("TF_CLI_ARGS_init=-backend-config=path=prod.tfstate").refuses(s, "another TF_CLI_ARGS_init")
	p.machine("TF_CLI_ARGS_apply=-state=prod.tfstate").refuses(s, "no summary names")
	misnamed := s
	misnamed.Workspace = "test"
	p.refuses(misnamed, "summary is not what the plan")
	must.NoError(t, p.apply(s))
	p.wantSize(p.read("terraform.tfstate.d/staging/terraform.tfstate"), "small")
	p.wantInputs(object{})
}

func TestABackendSettingThatWouldBeIgnoredIsRefused(t *testing.T) {
	const config = "TF_CLI_ARGS_init=-backend-config="
	bare := newProject(t, service)
	refused := func(p *project, want string) {
		t.Helper()
		if _, err := p.tryPlan("apply", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused(bare.machine(config+"path=staging.tfstate"), "no backend block")
	bare.write("main.tf", withBackend("local"))
	refused(bare.machine(config+"path=staging.tfstate", "TF_WORKSPACE=blue"), "ignores `path`")
	refused(bare.machine(config+"workspace_dir=staging"), "ignores `workspace_dir`")
	s := bare.machine(config+"path=staging.tfstate -backend-config=workspace_dir=staging", "TF_WORKSPACE=blue").plan("apply", nil)
	bare.wantTarget(s, `{"backend":{"settings":{"workspace_dir":"staging"},"type":"local"},"workspace":"blue"}`)
}

func TestInitLeavesLocalStateAlone(t *testing.T) {
	p := newProject(t, withBackend("local"))
	// tofu takes this for another file than its default one, and would empty that after "migrating" it.
	p = p.machine("TF_CLI_ARGS_init=-backend-config=path=./terraform.tfstate")
	p.deploy("apply", nil, "creates terraform_data.service")
	p.deploy("apply", nil, "")

	p.write("main.tf", withBackend("http"))
	_, err := p.machine("TF_CLI_ARGS_init=", "TF_HTTP_ADDRESS="+newStateServer(t).URL).tryPlan("apply", nil)
	if err == nil || !strings.Contains(err.Error(), "init -migrate-state") {
		t.Errorf("got %v", err)
	}
	p.wantInputs(object{"service": "small"})
}

// stateServer is an HTTP backend that keeps a state at each path.
type stateServer struct {
	*httptest.Server
	states sync.Map
}

func newStateServer(t *testing.T) *stateServer {
	s := &stateServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			s.states.Store(r.URL.Path, string(body))
		} else if state := s.state(r.URL.Path); state != "" {
			_, _ = io.WriteString(w, state)
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *stateServer) state(path string) string {
	state, _ := s.states.Load(path)
	text, _ := state.(string)
	return text
}

func TestHTTPBackend(t *testing.T) {
	eachProgram(t, withBackend("http"), func(p *project) {
		server := newStateServer(p.T)
		withLogin := strings.Replace(server.URL, "//", "//me:hunter2@", 1)
		prod := p.machine("TF_CLI_ARGS_init=-backend-config=address=" + withLogin + "/prod?token=hunter2 -backend-config=password=hunter2")
		s := prod.deploy("apply", object{"size": "large"}, "creates terraform_data.service")
		p.wantTarget(s, `{"backend":{"settings":{"address":"`+server.URL+`/prod?…"},"type":"http"},"workspace":"default"}`)

		// These two differ only in a variable that is not saved in the plan.
		staging, test := p.machine("TF_HTTP_ADDRESS="+withLogin+"/staging"), p.machine("TF_HTTP_ADDRESS="+server.URL+"/test")
		s, other := staging.plan("apply", nil), test.plan("apply", nil)
		p.wantTarget(s, `{"backend":{"settings":{"TF_HTTP_ADDRESS":"`+server.URL+`/staging"},"type":"http"},"workspace":"default"}`)
		test.refuses(s, "another TF_HTTP_ADDRESS")
		must.NoError(p, staging.apply(s))
		p.wantSize(server.state("/staging"), "small")
		p.wantSize(server.state("/prod"), "large")
		if server.state("/test") != "" || s.Plan == other.Plan {
			p.Error("the plan for staging was taken for the plan for test")
		}

		server.Close()
		if err := test.machine("TF_HTTP_RETRY_MAX=0").apply(other); !refused(err) {
			p.Errorf("with the backend down, got %v", err)
		}
		if _, err := prod.machine("TF_HTTP_RETRY_MAX=0").tryPlan("apply", nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			p.Errorf("with the backend down, got %v", err)
		}
	})
}

func TestSecretOfTheMachineIsLeftOutOfTheTarget(t *testing.T) {
	p := newProject(t, withBackend("local")).machine("TF_WORKSPACE=hunter2", "TF_CLI_ARGS_init=-backend-config=workspace_dir=hunter2.d")
	p.secret = "hunter2"
	s := p.deploy("apply", nil, "creates terraform_data.service")
	p.wantTarget(s, `{"backend":{"settings":{},"type":"local"},"hidden":["workspace_dir","workspace"]}`)
	p.wantSize(p.read("hunter2.d/hunter2/terraform.tfstate"), "small")
}

func TestConnectionStringIsShownWithoutItsPassword(t *testing.T) {
	for given, want := range map[string]string{
		"postgres://me:hunter2@db:5432/state":                      "postgres://db:5432/state",
		"postgres:///state?host=db&password=hunter2":               "postgres:///state?…",
		"postgres://me:hun/ter2@db/state":                          "(a malformed URL)",
		`user=me password='hun host=ter2' host=db dbname = state`:  "host=db dbname = state",
		`password=hun\ host=ter2 sslpassword=a://hunter2 host=db2`: "host=db2",
	} {
		if got := shownLocation(withoutLogin("conn_str", given)); got != want {
			t.Errorf("%s is shown as %s, want %s", given, got, want)
		}
	}
}
