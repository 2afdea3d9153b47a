package graph

import (
	"fmt"
	"math/rand/v2"
)

var refund = Graph{
	Name: "refund", Start: "lookup",
	Nodes: []Node{
		{Name: "lookup", Detail: "call get_order", Kind: Tool},
		{Name: "assess", Detail: "ask", Kind: Model},
		{Name: "pay", Detail: "call refund", Kind: Tool},
		{Name: "paid", Detail: "", Kind: Success},
		{Name: "declined", Detail: "", Kind: Failure},
	},
	Edges: []Edge{
		{"lookup", "assess", "", false},
		{"assess", "pay", "data.verdict.owed", false},
		{"assess", "declined", "else", false},
		{"pay", "paid", "", false},
		{"pay", "declined", "denied", true},
	},
}

var deploy = Graph{
	Name: "deploy", Start: "Idle",
	Nodes: []Node{
		{Name: "Idle", Detail: "", Kind: Plain},
		{Name: "Planning", Detail: "ask", Kind: Model},
		{Name: "Plan", Detail: "call tofu_plan", Kind: Tool},
		{Name: "Review", Detail: "approve tofu_apply", Kind: Person},
		{Name: "Approved", Detail: "", Kind: Plain},
		{Name: "Executing", Detail: "call tofu_apply", Kind: Tool},
		{Name: "Success", Detail: "", Kind: Success},
		{Name: "Failed", Detail: "", Kind: Failure},
	},
	Edges: []Edge{
		{"Idle", "Planning", "", false},
		{"Planning", "Plan", "chosen", false},
		{"Planning", "Failed", "chosen", false},
		{"Planning", "Failed", "invalid", true},
		{"Plan", "Success", "size(data.plan.changes) == 0", false},
		{"Plan", "Review", "else", false},
		{"Plan", "Failed", "failed", true},
		{"Review", "Approved", "", false},
		{"Review", "Planning", "denied", true},
		{"Review", "Failed", "timeout", true},
		{"Approved", "Executing", "", false},
		{"Executing", "Success", "", false},
		{"Executing", "Failed", "any", true},
	},
}

var agent = Graph{
	Name: "agent", Start: "think",
	Nodes: []Node{
		{Name: "think", Detail: "ask", Kind: Model},
		{Name: "work", Detail: "act main", Kind: Tool},
		{Name: "確認", Detail: "wait reply", Kind: Person},
		{Name: "done", Detail: "", Kind: Success},
		{Name: "gave_up", Detail: "", Kind: Failure},
	},
	Edges: []Edge{
		{"think", "work", "size(last.calls) > 0", false},
		{"think", "確認", "last.result.contains('?') &&\n  visits.think < 10", false},
		{"think", "done", "else", false},
		{"think", "think", "invalid", true},
		{"think", "gave_up", "budget", true},
		{"work", "think", "", false},
		{"work", "gave_up", "budget", true},
		{"確認", "think", "", false},
		{"確認", "確認", "timeout", true},
		{"確認", "確認", "signals.reply[0] == ''", false},
	},
}

func stateName(i int) string { return fmt.Sprint("state", i) }

// pipeline is a line of states that all catch to one failure.
func pipeline(states int) Graph {
	g := Graph{Start: stateName(0)}
	for i := range states {
		g.Edges = append(g.Edges,
			Edge{From: stateName(i), To: stateName(i + 1)},
			Edge{From: stateName(i), To: "failed", Label: "any", Catch: true})
	}
	return g
}

// tangle is a line of states that each also jump to a random one.
func tangle(states int) Graph {
	random := rand.New(rand.NewPCG(7, 7))
	g := pipeline(states)
	for i := range states {
		g.Edges = append(g.Edges, Edge{From: stateName(i), To: stateName(random.IntN(states)), Label: "data.jump"})
	}
	return g
}

// fan is one state that picks among all the others.
func fan(states int) Graph {
	g := Graph{Start: "pick"}
	for i := range states {
		g.Edges = append(g.Edges, Edge{From: "pick", To: stateName(i), Label: "chosen"}, Edge{From: stateName(i), To: "done"})
	}
	return g
}
