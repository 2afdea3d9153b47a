package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	systemFolders = strings.Fields("/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store /snap")
	// systemFiles name the parts of /etc that programs need. The rest may hold secrets.
	systemFiles = strings.Fields(`/proc /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage
		/etc/ld.so.* /etc/ld-musl-* /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/services /etc/protocols
		/etc/localtime /etc/timezone /etc/locale.alias /etc/os-release /etc/debian_version /etc/mime.types
		/etc/ssl/certs /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf /etc/crypto-policies
		/etc/gitconfig /etc/fonts /etc/terminfo /etc/python* /etc/perl /etc/java*`)

	// A folder with one of these in it is an installation and nothing else: Go's, a
	// virtual environment, conda's, pyenv's or rbenv's, asdf's or mise's, Homebrew's, a JDK.
	installationMarks = strings.Fields("pkg/tool pyvenv.cfg conda-meta shims Cellar jmods")
	// In any other folder above a bin, such as ~/.local or a project, only these may be read.
	libraryFolders = strings.Fields("lib lib64 libexec include")

	// versionFiles choose a toolchain for the folder that they are in, and those under it.
	versionFiles = strings.Fields(".python-version .ruby-version .tool-versions")
)

// ForPrograms lists what toolchains need to read when they are run in dir with env:
// the system's folders, the installations behind PATH, and Go's modules. It leaves
// out dir itself, and the rest of the home folder.
func ForPrograms(env []string, dir string) []string {
	found := finder{paths: slices.Clone(systemFolders), seen: map[string]bool{}}
	if home, err := os.UserHomeDir(); err == nil {
		found.home = Resolve(home)
	}
	for _, pattern := range systemFiles {
		matches, _ := filepath.Glob(pattern)
		found.paths = append(found.paths, matches...)
	}
	for _, bin := range filepath.SplitList(Getenv(env, "PATH")) {
		found.programsIn(bin)
	}
	env = append(toolchainVariables(), env...)
	found.add(Getenv(env, "GOROOT"))
	found.add(Getenv(env, "GOMODCACHE"))
	found.add(Getenv(env, "RUSTUP_HOME"))
	for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, name := range versionFiles {
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				found.add(filepath.Join(dir, name))
			}
		}
	}
	slices.Sort(found.paths)
	return slices.Compact(found.paths)
}

// Environment adds to env a HOME and a TMPDIR, which are both home, and the
// variables by which toolchains still find what they keep in the user's real home
// folder. What env sets already stays. Java ignores TMPDIR, so it is told in its options.
func Environment(env []string, home string) []string {
	env = slices.Clone(env)
	for _, entry := range append(toolchainVariables(), "HOME="+home, "TMPDIR="+home) {
		if name, _, _ := strings.Cut(entry, "="); Getenv(env, name) == "" {
			env = append(slices.DeleteFunc(env, func(e string) bool { return e == name+"=" }), entry)
		}
	}
	// Of two settings Java takes the later, which is the user's own.
	options := strings.TrimSpace(`-Djava.io.tmpdir="` + Getenv(env, "TMPDIR") + `" ` + Getenv(env, javaOptions))
	env = slices.DeleteFunc(env, func(e string) bool { return strings.HasPrefix(e, javaOptions+"=") })
	return append(env, javaOptions+"="+options)
}

const javaOptions = "JAVA_TOOL_OPTIONS"

// IsPythonEnvironment reports whether dir is a virtual environment or one of conda's.
func IsPythonEnvironment(dir string) bool {
	return exists(filepath.Join(dir, "pyvenv.cfg")) || exists(filepath.Join(dir, "conda-meta"))
}

func toolchainVariables() []string {
	home, _ := os.UserHomeDir()
	goPath, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), filepath.Join(home, "go")), string(filepath.ListSeparator))
	var env []string
	for _, v := range [][2]string{
		{"GOMODCACHE", filepath.Join(goPath, "pkg", "mod")},
		{"PYTHONUSERBASE", filepath.Join(home, ".local")},
		{"RUSTUP_HOME", filepath.Join(home, ".rustup")},
	} {
		if path := cmp.Or(os.Getenv(v[0]), v[1]); filepath.IsAbs(path) && exists(path) {
			env = append(env, v[0]+"="+path)
		}
	}
	return env
}

// finder gathers the installations behind folders of programs.
type finder struct {
	home  string
	paths []string
	seen  map[string]bool
}

// add adds path, unless it contains the home folder, and reports whether it did.
func (f *finder) add(path string) bool {
	if !filepath.IsAbs(path) || !exists(path) {
		return false
	}
	if target := Resolve(path); target == separator || target == f.home || inside(f.home, target) {
		return false
	}
	f.paths = append(f.paths, path)
	return true
}

func (f *finder) programsIn(bin string) {
	if !filepath.IsAbs(bin) {
		return
	}
	// The system's own folders are long, and their links lead to the system.
	bin = Resolve(bin)
	if f.seen[bin] || bin == "/usr/bin" || bin == "/usr/sbin" || !f.add(bin) {
		return
	}
	f.seen[bin] = true
	f.installation(filepath.Dir(bin))
	// pipx, uv and npm link to programs that lie elsewhere, as a virtual environment does to its Python.
	entries, _ := os.ReadDir(bin)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		target := Resolve(filepath.Join(bin, entry.Name()))
		if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		if folder := filepath.Dir(target); filepath.Base(folder) == "bin" {
			f.programsIn(folder)
		} else if folder != bin {
			f.add(target)
		}
	}
}

// IsSystemPath reports whether a path lies where only the system's package manager installs.
func IsSystemPath(path string) bool {
	return !inside(path, "/usr/local") && slices.ContainsFunc(systemFolders, func(folder string) bool { return inside(path, folder) })
}

// IsInstallation reports whether a folder holds one toolchain or environment, and nothing else.
func IsInstallation(root string) bool {
	return slices.ContainsFunc(installationMarks, func(mark string) bool { return exists(filepath.Join(root, mark)) })
}

func (f *finder) installation(root string) {
	if root == f.home || IsInstallation(root) && f.add(root) {
		return
	}
	for _, name := range libraryFolders {
		f.add(filepath.Join(root, name))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Getenv gives the value that an environment has for a name.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
