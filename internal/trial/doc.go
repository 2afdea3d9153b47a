// Package trial holds the ways of trying a machine without doing its real work: on
// recorded conversations (audit, transcript), on past runs (backtest), on test cases
// (eval), and under injected faults (lab). The last two share a harness.
//
// These packages may import inspect, app and all below those, but not serve or cli.
package trial
