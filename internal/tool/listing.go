package tool

// Listing is what a server says of one of its tools. A run pins it at the start.
type Listing struct {
	Description string `json:"description,omitzero"`
	// Args is the JSON Schema of its arguments, as compact JSON in the server's order.
	Args string `json:"args"`
}
