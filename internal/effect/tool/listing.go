package tool

// Listing is what a server says of one of its tools. A run pins it at the start.
type Listing struct {
	Description string `json:"description,omitzero"`
	// Args is the JSON Schema of its arguments, as compact JSON in the server's order.
	Args string `json:"args"`
	// Mended takes the place of Args, if no validator would take those.
	Mended string `json:"mended,omitzero"`
	// ECMAScript says that the schema's patterns are ECMAScript's, and that one which can't be
	// compiled is left for the server to check. Only the first release's listings lack it.
	ECMAScript bool `json:"ecmascript,omitzero"`
	// Details is a JSON object with what else a gateway lists: the title, outputSchema, icons and _meta.
	Details string `json:"details,omitzero"`
	// Instructions are the server's for all its tools, and are pinned with only one of them.
	Instructions string `json:"instructions,omitzero"`
	// SaysReadOnly is the server's hint, for a person who drafts a machine. No run pins or heeds it.
	SaysReadOnly bool `json:"-"`
}
