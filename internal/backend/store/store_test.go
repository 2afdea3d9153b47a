package store

import "testing"

func TestANameHasNoPassword(t *testing.T) {
	for location, want := range map[string]string{
		"a:b@c.db":                               "a:b@c.db",
		"host=db password=secret":                "…",
		"postgres:/u:secret@db/pawl":             "…",
		"postgres://db/pawl":                     "postgres://db/pawl",
		"postgres://u@db/pawl":                   "postgres://u@db/pawl",
		"postgres://u:secret@db:5/pawl?a=b":      "postgres://u@db:5/pawl",
		"postgres://u:se/c#r@et@db/pawl":         "postgres://u@db/pawl",
		"postgres://u:sec?ret@db/pawl":           "postgres://…",
		"postgres://db/pawl?password=secret":     "postgres://db/pawl",
		"postgres://db/pawl?password=sec@ret":    "postgres://…",
		"postgres://u:p@db/pawl?sslpassword=s@t": "postgres://…",
	} {
		if got := Name(location); got != want {
			t.Errorf("%s is named %s, want %s", location, got, want)
		}
	}
}
