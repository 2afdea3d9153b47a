// Package data holds the plain forms of data that every layer uses: exact JSON
// (value), YAML and JSON with positions (document), wording for messages (text), built-in
// time zones (zone), and decoding on a second core (ahead).
//
// These packages do no I/O, and import nothing of pawl's but each other.
package data
