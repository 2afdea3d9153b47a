package footprint

import (
	"regexp"
	"slices"
	"strings"
)

// service says which uses of some programs destroy things beyond the workspace, and which change
// things there. Each pattern is matched against the arguments, with a space on both sides of each.
type service struct{ names, destroys, changes string }

const (
	anyUse       = `^`
	dropsData    = `(?i)\b(drop\s+(table|database|schema|keyspace)|truncate\s|flushall|flushdb|dropDatabase|delete\s+from\s+[\w."]+\s*(;|$))|\.drop\(\)`
	installsHere = ` (install|uninstall|remove|purge|upgrade|update|autoremove|add|del|reinstall|link|-[SRi]\w*) `
)

var services = []service{
	{"mkfs mke2fs mkswap wipefs blkdiscard shred srm fdisk sfdisk gdisk parted lvremove vgremove shutdown reboot halt poweroff dropdb userdel", anyUse, ""},
	{"diskutil zfs zpool", ` (erase\w*|destroy|zeroDisk) `, anyUse},
	{"crontab", ` -r `, `^ ([^-]|-[^l])`},
	{"mount umount iptables nft ufw useradd usermod passwd chsh visudo ssh sftp nc ncat socat telnet ansible ansible-playbook", "", anyUse},
	{"systemctl service launchctl defaults sysctl", "", ` (start|stop|restart|reload|enable|disable|mask|(un)?load|write|delete|reboot|poweroff|-w) `},
	{"apt apt-get dpkg yum dnf apk pacman zypper brew port snap choco winget pipx", "", installsHere},
	{"npm pnpm yarn", ` unpublish `, ` (publish|deprecate|login|token) | (install|i|add|uninstall|remove|rm|update) (.* )?(-g|--global) | (-g|--global|global) (install|i|add|uninstall|remove) `},
	{"pip", "", ` (un)?install (.* )?(--user|--break-system-packages) `},
	{"cargo gem twine poetry uv mvn", "", `^ (publish|yank|push|upload|deploy) `},
	{"docker podman docker-compose nerdctl", ` (system|volume) prune | volume (rm|remove) | down (.* )?(-v|--volumes) `, ` (prune|push|rmi|--privileged) |^ (container |image |network )?(rm|kill) | (-v|--volume)[ =](/|/(etc|home|root|Users|var/run/docker.sock)/?):`},
	{"kubectl oc helm", ` (delete|drain|uninstall) `, ` (apply|create|replace|patch|edit|scale|exec|install|upgrade|rollback|restart|undo|secrets?) `},
	{"terraform tofu terragrunt pulumi cdk", ` -?destroy | state rm | workspace delete `, ` (apply|up|deploy|import|force-unlock|taint) `},
	{"aws gcloud gsutil az doctl flyctl fly heroku vercel netlify wrangler firebase supabase rclone", ` (rm|rb|purge|remove|reset|\S*destroy|(delete|terminate)\S*|--delete) `,
		` (deploy|cp|mv|sync|--prod|(create|put|update|modify|run|stop)\S*|get-secret-value|\S*access-token|export-credentials|secrets) |configure get`},
	{"gh glab", `^ (repo|release|secret) delete | (-X|--method)[ =]?DELETE `, `^ (pr merge|auth token|release create|repo (archive|edit|rename)|secret set) | --show-token `},
	{"psql mysql mariadb sqlite3 duckdb mongo mongosh redis-cli clickhouse-client cqlsh", dropsData, ""},
	{"prisma rails rake", ` migrate reset | --force-reset | db:(drop|reset) `, ""},
	{"security gpg pass op vault secret-tool", "", ` (find-\S+-password|dump-keychain|--export-secret-\S+|show|read|get|lookup) `},
	{"kill", ` -\S+ -?1 $`, ""},
	{"pkill killall", "", anyUse},
}

func knowServices() {
	for _, s := range services {
		know(s.names, s.trace)
	}
	know("pawl", (*command).pawl)
	know("claude codex", func(c *command) {
		if !parse(c.args, "").has("--version --help") {
			c.doubt("%s starts another agent, which may have no hook", c.name)
		}
	})
}

func (s service) trace(c *command) {
	o := parse(c.args, "--env-file")
	arguments := " " + strings.Join(c.args, " ") + " "
	if s.destroys == dropsData {
		arguments += c.input.text
	}
	// Patterns are compiled only for the program at hand, as a hook's process judges one call.
	matches := func(pattern string) bool { return pattern != "" && regexp.MustCompile(pattern).MatchString(arguments) }
	switch {
	case o.has("--help --dry-run") || len(c.args) == 1 && o.has("--version"):
	case among(c.name, "pkill killall") && slices.ContainsFunc(o.operands, func(word string) bool { return strings.Contains(word, "pawl") }):
		c.tamper("%s stops pawl", c.name)
	case matches(s.destroys):
		c.destroy("%s%scan't be undone", c.name, arguments)
	case matches(s.changes):
		c.doubt("%s%sreaches beyond the workspace", c.name, arguments)
	}
	if among(c.name, "docker podman docker-compose nerdctl kubectl oc gh glab aws gcloud az kill pkill") {
		// Most of their paths are not this host's.
		each(o.operands, func(word string) { c.mayRead(strings.Split(word, ":")[0]) })
	} else {
		c.unfamiliar()
	}
}
