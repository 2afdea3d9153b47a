package tofu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	workspaceVariable = "TF_WORKSPACE"
	defaultWorkspace  = "default"
	localBackend      = "local"
)

// settingVariables are those by which a machine chooses its backend and workspace.
var settingVariables = []string{workspaceVariable, "TF_CLI_ARGS_init"}

// locationSettings are the settings of backends that say where the state is. No other is
// shown, so a credential stays out of the summary whatever it is called.
var locationSettings = []string{
	"path", "workspace_dir", "address", "datacenter",
	"bucket", "key", "prefix", "workspace_key_prefix", "region", "profile", "endpoint", "endpoints.s3", "storage_custom_endpoint",
	"subscription_id", "resource_group_name", "storage_account_name", "container_name", "environment",
	"conn_str", "schema_name", "table_name",
	"host", "config_path", "config_context", "namespace", "secret_suffix",
	"hostname", "organization", "workspaces.name", "workspaces.prefix", "workspaces.project",
}

// locationVariables are, for each type of backend, the variables that can say where its state
// is. A saved plan does not hold them: tofu reads them again when it applies.
var locationVariables = map[string][]string{
	"http":       {"TF_HTTP_ADDRESS"},
	"s3":         {"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT"},
	"gcs":        {"GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"},
	"azurerm":    {"ARM_ENVIRONMENT"},
	"pg":         {"PG_CONN_STR", "PG_SCHEMA_NAME", "PG_TABLE_NAME", "PGHOST", "PGPORT", "PGDATABASE"},
	"consul":     {"CONSUL_HTTP_ADDR"},
	"kubernetes": {"KUBE_HOST", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "KUBE_CTX", "KUBE_NAMESPACE"},
	"cloud":      {"TF_CLOUD_HOSTNAME", "TF_CLOUD_ORGANIZATION", "TF_CLOUD_PROJECT"},
}

// target is what a summary says of the state that its plan would change.
type target struct {
	Backend   backend `json:"backend,omitzero"`
	Workspace string  `json:"workspace,omitzero"`
	// Hidden names the settings, and perhaps "workspace", that are left out because they hold
	// a secret of the machine's. A rule that reads one fails, where a mask might have passed it.
	Hidden []string `json:"hidden,omitempty"`
}

type backend struct {
	Type     string            `json:"type"`
	Settings map[string]string `json:"settings"`
}

// savedBackend is a backend as init records it, credentials included.
type savedBackend struct {
	Type   string         `json:"type"`
	Config map[string]any `json:"config"`
	Rest   jsontext.Value `json:",embed"` //nolint:staticcheck // The linter knows only the older name of this option.
}

// backendDocument is the content of a data folder's [backendFile].
type backendDocument struct {
	Version int           `json:"version"`
	Backend *savedBackend `json:"backend,omitzero"`
}

// readBackend gives the backend that init recorded, or nil if the module has no backend block.
func (m *module) readBackend() (*savedBackend, error) {
	data, err := os.ReadFile(m.dataPath(backendFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var document backendDocument
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the backend that init chose: %w", err)
	}
	return document.Backend, nil
}

// writeBackend puts back what [module.readBackend] gave. The caller holds the data folder's lock.
func (m *module) writeBackend(saved *savedBackend) error {
	data, err := json.Marshal(backendDocument{Version: 3, Backend: saved})
	if err != nil {
		return err
	}
	return os.WriteFile(m.dataPath(backendFile), data, 0o600)
}

// settings gives the values of the settingVariables that are set.
func (m *module) settings() map[string]string {
	settings := map[string]string{}
	for _, name := range settingVariables {
		if v := m.env[name]; v != "" {
			settings[name] = v
		}
	}
	return settings
}

// location gives the values of a backend's locationVariables that are set. It leaves out
// users and passwords, in which a plan and its apply may differ.
func (m *module) location(backendType string) map[string]string {
	location := map[string]string{}
	for _, name := range locationVariables[backendType] {
		if v := m.env[name]; v != "" {
			location[name] = withoutLogin(name, v)
		}
	}
	return location
}

// recordTarget notes the backend and workspace that init has just chosen.
func (m *module) recordTarget(record *planRecord, holdsSecret func(string) bool) (err error) {
	record.Backend, err = m.readBackend()
	if err != nil {
		return err
	}
	// A backend with no default workspace has init select one.
	selected, err := os.ReadFile(m.dataPath(workspaceFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	record.Workspace = cmp.Or(m.env[workspaceVariable], strings.TrimSpace(string(selected)), defaultWorkspace)
	saved := cmp.Or(record.Backend, &savedBackend{Type: localBackend})
	record.Location = m.location(saved.Type)

	settings := maps.Clone(record.Location)
	for _, name := range locationSettings {
		var setting any = saved.Config
		for key := range strings.SplitSeq(name, ".") {
			block, _ := setting.(map[string]any)
			setting = block[key]
		}
		if v, _ := setting.(string); v != "" {
			settings[name] = withoutLogin(name, v)
		}
	}
	if err := m.dropUnusedSettings(record, settings); err != nil {
		return err
	}
	record.Target = describeTarget(saved.Type, settings, record.Workspace, holdsSecret)
	return nil
}

// dropUnusedSettings leaves out the settings that tofu would ignore. If the machine's own
// choice of backend would come to nothing it fails, as the plan would be for another's state.
func (m *module) dropUnusedSettings(record *planRecord, settings map[string]string) error {
	configured := strings.Contains(m.env["TF_CLI_ARGS_init"], "-backend-config")
	if record.Backend == nil && configured {
		return errors.New("the module has no backend block, so -backend-config would be ignored; add one, such as `backend \"local\" {}`")
	} else if record.Backend == nil || record.Backend.Type != localBackend {
		return nil
	}
	used, unused := "workspace_dir", "path"
	if record.Workspace == defaultWorkspace {
		used, unused = unused, used
	}
	if configured && settings[unused] != "" && settings[used] == "" {
		return fmt.Errorf("in this workspace a local backend ignores `%s`; say where the state is with `%s`", unused, used)
	}
	delete(settings, unused)
	return nil
}

func describeTarget(backendType string, settings map[string]string, workspace string, holdsSecret func(string) bool) target {
	t := target{Backend: backend{backendType, map[string]string{}}, Workspace: workspace}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if shown := shownLocation(settings[name]); holdsSecret != nil && holdsSecret(shown) {
			t.Hidden = append(t.Hidden, name)
		} else {
			t.Backend.Settings[name] = shown
		}
	}
	if holdsSecret != nil && holdsSecret(workspace) {
		t.Workspace, t.Hidden = "", append(t.Hidden, "workspace")
	}
	return t
}

// aimedAt gives the module as it must be run to apply a plan. It fails if the environment
// names another backend or workspace than the plan's.
func (m *module) aimedAt(record *planRecord) (*module, error) {
	var differing []string
	planned := map[string]string{workspaceVariable: record.Workspace}
	maps.Copy(planned, record.Settings)
	for name, v := range m.settings() {
		if v != planned[name] {
			differing = append(differing, name)
		}
	}
	location := m.location(record.Target.Backend.Type)
	for _, name := range locationVariables[record.Target.Backend.Type] {
		if location[name] != record.Location[name] {
			differing = append(differing, name)
		}
	}
	if len(differing) > 0 {
		return nil, fmt.Errorf("the plan was made with another %s, so it may be for another state; give both tools the same `env`, and plan again", slices.Min(differing))
	}
	return m.with(dataDirVariable, record.DataDir).with(workspaceVariable, record.Workspace), nil
}

// connectionPair matches one NAME=VALUE of a PostgreSQL connection string that is not a URL.
var connectionPair = regexp.MustCompile(`(\w+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|\S)*)`)

// withoutLogin takes the user and the password out of a setting.
func withoutLogin(name, setting string) string {
	address, err := url.Parse(setting)
	if err == nil && address.Scheme != "" && address.Opaque == "" {
		address.User = nil
		return address.String()
	}
	if !strings.HasSuffix(strings.ToLower(name), "conn_str") || strings.HasPrefix(setting, "postgres") {
		return setting
	}
	var kept []string
	for _, pair := range connectionPair.FindAllStringSubmatch(setting, -1) {
		if slices.Contains([]string{"host", "port", "dbname"}, pair[1]) {
			kept = append(kept, pair[0])
		}
	}
	return strings.Join(kept, " ")
}

// shownLocation cuts a URL down to its scheme, host and path, since any other part may hold a
// password or a token. Other text is left as it is.
func shownLocation(location string) string {
	if !strings.Contains(location, "://") {
		return location
	}
	address, err := url.Parse(location)
	if err != nil {
		return "(a malformed URL)"
	}
	shown := (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
	if address.RawQuery != "" {
		shown += "?…"
	}
	return shown
}
