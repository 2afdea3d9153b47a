package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
)

// usageExamples are the lines under "Examples" in each command's help, by the command's
// path. A test requires that every command has one, and that each line parses.
var usageExamples = map[string][]string{
	"pawl": {"pawl demo", "pawl new expenses", "pawl test"},

	"pawl demo": {"pawl demo", "pawl demo --serve"},
	"pawl new":  {"pawl new expenses", "pawl new expenses ."},
	"pawl init": {"pawl init", "pawl init refund", "pawl init refund ."},

	"pawl check":    {"pawl check machine.yaml"},
	"pawl test":     {"pawl test", "pawl test machine.yaml --case large --timeline", "pawl test machines/ --junit tests.xml"},
	"pawl expr":     {"pawl expr 'round(19.99 * 1.2, 2)'", "pawl expr 'args.cents <= input.limit' --input input.json --set args.cents=4200", "pawl expr 'args.cents <= data.order.cents' --run first --at 2"},
	"pawl graph":    {"pawl graph machine.yaml -o machine.svg"},
	"pawl diff":     {"pawl diff old.yaml machine.yaml"},
	"pawl backtest": {"pawl backtest machine.yaml --since 7d"},
	"pawl audit":    {"pawl audit machine.yaml transcripts.jsonl"},
	"pawl lab":      {"pawl lab machine.yaml --input input.json --model script:script.jsonl"},
	"pawl eval":     {"pawl eval machine.yaml cases.yaml -o before.json", "pawl eval machine.yaml cases.yaml --no-scripts --repeat 5 --baseline before.json"},
	"pawl schema":   {"pawl schema > machine.schema.json"},

	"pawl run":      {"pawl run machine.yaml --input input.json", "pawl run machine.yaml --input input.json --model script:script.jsonl --id first", "pawl run machine.yaml --inputs orders.jsonl --concurrency 8 --id monday", "pawl run machine.yaml --attach invoice=march.pdf"},
	"pawl resume":   {"pawl resume first"},
	"pawl limits":   {"pawl limits", "pawl limits --machine payments --key acme"},
	"pawl once":     {"pawl once add machine.yaml pay paid.jsonl"},
	"pawl once add": {"pawl once add machine.yaml pay paid.jsonl"},
	"pawl index":    {"pawl index manuals/ notes.md"},

	"pawl serve":        {"pawl serve machine.yaml", "pawl serve refund.yaml support.yaml --listen 127.0.0.1:8080"},
	"pawl gateway":      {"pawl gateway machine.yaml"},
	"pawl hook":         {"pawl hook claude coding/machine.yaml --settings .claude/settings.local.json", "pawl hook codex coding/machine.yaml --observe < event.json"},
	"pawl draft":        {"pawl draft --read list_files -- ./mcp-server > machine.yaml"},
	"pawl token":        {"pawl token create ada --role approver", "pawl token list"},
	"pawl token create": {"pawl token create ada --role approver"},
	"pawl token list":   {"pawl token list"},
	"pawl token revoke": {"pawl token revoke ada"},
	"pawl worker":       {"pawl worker machine.yaml --store postgres://localhost/pawl --temporal localhost:7233"},
	"pawl migrate":      {"pawl migrate --store postgres://localhost/pawl --from .pawl/pawl.db"},
	"pawl restored":     {"pawl restored", "pawl restored --accept"},
	"pawl prune":        {"pawl prune --before 90d --dry-run", "pawl prune --before 2030-01-01 --export archive"},
	"pawl backup":       {"pawl backup monday.db"},
	"pawl restore":      {"pawl restore monday.db"},

	"pawl policy":       {"pawl policy set policy.yaml", "pawl policy show"},
	"pawl policy set":   {"pawl policy set policy.yaml --note 'fraud alert'"},
	"pawl policy show":  {"pawl policy show"},
	"pawl policy clear": {"pawl policy clear", "pawl policy clear --machine refund"},
	"pawl pause":        {"pawl pause --note 'the bank is down'", "pawl pause --machine refund --tool pay"},
	"pawl unpause":      {"pawl unpause", "pawl unpause --machine refund"},

	"pawl approve": {"pawl approve first", "pawl approve first --as ada --role finance --note 'I rang the customer'", "pawl approve first --args corrected.json"},
	"pawl reject":  {"pawl reject first --note 'the order was never paid'"},
	"pawl resolve": {"pawl resolve first --outcome succeeded --result receipt.json", "pawl resolve first --outcome failed"},
	"pawl signal":  {"pawl signal first documents --payload documents.json"},
	"pawl cancel":  {"pawl cancel first"},

	"pawl runs":    {"pawl runs", "pawl runs --machine refund --status waiting"},
	"pawl show":    {"pawl show first", "pawl show first --full"},
	"pawl file":    {"pawl file first", "pawl file first 3f2a9c01d4e7.pdf > invoice.pdf"},
	"pawl replay":  {"pawl replay first"},
	"pawl health":  {"pawl health first", "pawl health --machine refund --every 1d"},
	"pawl compare": {"pawl compare first second"},
	"pawl fork":    {"pawl fork first --model script:other.jsonl --id second"},

	"pawl export": {"pawl export first -o first.jsonl"},
	"pawl verify": {"pawl verify first.jsonl --key signer.pub"},
	"pawl key":    {"pawl key > signer.pub"},
	"pawl erase":  {"pawl erase --subject customer-42"},

	"pawl version":               {"pawl version"},
	"pawl help":                  {"pawl help token create"},
	"pawl completion":            {"pawl completion bash > ~/.local/share/bash-completion/completions/pawl"},
	"pawl completion bash":       {"pawl completion bash > ~/.local/share/bash-completion/completions/pawl"},
	"pawl completion zsh":        {"pawl completion zsh > ~/.zfunc/_pawl"},
	"pawl completion fish":       {"pawl completion fish > ~/.config/fish/completions/pawl.fish"},
	"pawl completion powershell": {"pawl completion powershell >> $PROFILE"},
}

// addHelp gives root and all below it their examples, and has each command that only
// groups others suggest the nearest of them for a word that names none.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	// Left alone, cobra prints the root's help for an unknown topic, and exits 0.
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, _ := root.Find(args)
		return refuseUnknownCommand(topic, rest)
	}
	// A command that can't run has its arguments ignored.
	root.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		commands = append(commands, cmd.Commands()...)
		if lines := usageExamples[cmd.CommandPath()]; lines != nil {
			cmd.Example = "  " + strings.Join(lines, "\n  ")
		}
		if cmd.HasSubCommands() {
			cmd.Args = refuseUnknownCommand
		}
	}
	// A misspelt command has none of the flags that follow it, and is the likelier mistake.
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
			return refuseUnknownCommand(cmd, cmd.Flags().Args())
		}
		return err
	})
}

func refuseUnknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			names = append(names, cmd.Name())
		}
	}
	return fmt.Errorf("unknown command %q for %q%s", text.Clip(args[0], document.MaxNameChars), parent.CommandPath(), text.Hint(args[0], names))
}
