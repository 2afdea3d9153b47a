// Package effect holds the types in which a run asks something of the outside and is
// answered: a request to a model and its reply (model), and a call of a tool and its
// result (tool). The code that performs them is under backend.
//
// These packages do no I/O, and may import only data.
package effect
