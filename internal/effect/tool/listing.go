package tool

// Listing is what a server says of one of its tools. A run pins it at the start.
type Listing struct {
	Description string `json:"description,omitzero"`
	// Args is the JSON Schema of its arguments, as compact JSON in the server's order.
	Args string `json:"args"`
	// SaysReadOnly is the server's hint, for a person who drafts a machine. No run pins or heeds it.
	SaysReadOnly bool `json:"-"`
}
