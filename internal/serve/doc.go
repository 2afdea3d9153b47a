// Package serve holds all that runs for as long as a server does. Package service says who
// may do what, and drives runs in the background. The ways in are api, web, gateway and
// trigger, and the ways out are webhook and telemetry. Package cluster hands runs to
// Temporal, and package hook is a way in that needs no server.
//
// These packages may import any other folder but cli. The root package imports none of
// them, so that a program which embeds pawl links no server.
package serve
