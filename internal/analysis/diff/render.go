package diff

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// Headline gives the verdict.
func (r *Report) Headline() string {
	switch {
	case len(r.Changes) == 0:
		return r.Machine + " has not changed in meaning"
	case r.PermitsMore:
		return r.Machine + " may now permit more"
	}
	return r.Machine + " permits no more than before"
}

// Heading goes above the changes of one way.
func (p Permits) Heading() string {
	return map[Permits]string{More: "May permit more", Less: "Permits less", Same: "Permits the same"}[p]
}

// Where names the place of a change.
func (c *Change) Where() string {
	where := strings.TrimSpace(c.Kind + " " + c.Name)
	if c.Machine != "" {
		where += " in " + c.Machine
	}
	return where
}

// Quotes gives Old and New, short enough for a line each.
func (c *Change) Quotes() (was, is string) {
	const mostChars = 300
	return text.ClipAtDifference(c.Old, c.New, mostChars)
}

// Markdown gives the report as a comment for a pull request.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### pawl diff: %s\n", text.Markdown(r.Headline()))
	for i, c := range r.Changes {
		if i == 0 || c.Permits != r.Changes[i-1].Permits {
			fmt.Fprintf(&out, "\n#### %s\n\n", c.Permits.Heading())
		}
		fmt.Fprintf(&out, "- **%s**: %s\n", text.Markdown(c.Where()), text.Markdown(c.What))
		was, is := c.Quotes()
		if was != "" {
			fmt.Fprintf(&out, "  - was %s\n", text.MarkdownCode(was))
		}
		if is != "" {
			fmt.Fprintf(&out, "  - now %s\n", text.MarkdownCode(is))
		}
	}
	return out.String()
}
