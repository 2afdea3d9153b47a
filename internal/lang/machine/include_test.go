package machine

import (
	"strings"
	"testing"
)

func openIncluding(shared map[string]string) (*Machine, error) {
	const main = "{pawl: 1, name: m, include: [lib/tools.yaml, lib/rules.yaml], let: {most: 5}, start: a, states: {a: {call: pay, next: z}, z: {end: success}}}"
	return Open("m.yaml", func(name string) ([]byte, error) {
		if text, found := shared[name]; found {
			return []byte(text), nil
		} else if name == "m.yaml" {
			return []byte(main), nil
		} else if name == "lib/tools.yaml" {
			return []byte("tools: {pay: {exec: [pay]}}"), nil
		}
		return nil, errNoFile
	}, nil)
}

func TestADefinitionHoldsWhatItIncludes(t *testing.T) {
	var hashes []string
	for _, test := range []string{"<", "<="} {
		m, err := openIncluding(map[string]string{"lib/rules.yaml": "\ufeffinclude: [tools.yaml]\r\nrules: {cap: {tools: [pay], require: args.n " + test + " most}}"})
		if err != nil {
			t.Fatal(err)
		}
		pinned, err := Pinned(m.Definition)
		if err != nil || pinned.Hash != m.Hash || len(pinned.Tools["pay"].Rules) != 1 {
			t.Fatalf("its definition gives %v, %v", pinned, err)
		}
		hashes = append(hashes, m.Hash.String())
	}
	if hashes[0] == hashes[1] {
		t.Error("an edit of an included rule keeps the hash")
	}
}

func TestAProblemInAnIncludedFileNamesThatFile(t *testing.T) {
	for rules, want := range map[string]string{
		"\nrules: {cap: {tools: [pya]}}": `lib/rules.yaml:2:23: no tool "pya"`,
		"let: {most: 500}":               `lib/rules.yaml has "most" under let too`,
		"states: {}":                     `lib/rules.yaml:1:1: unknown key "states"`,
		"include: [gone.yaml]":           "lib/rules.yaml:1:11: lib/gone.yaml can't be read",
		"rules: [":                       "lib/rules.yaml:2:1: not valid YAML",
	} {
		if _, err := openIncluding(map[string]string{"lib/rules.yaml": rules}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", rules, err, want)
		}
	}
}
