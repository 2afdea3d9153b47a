package graph

import (
	"fmt"
	"math/rand/v2"
)

var refund = Graph{
	Name: "refund", Start: "lookup",
	Nodes: []Node{
		{"lookup", "call get_order", Tool},
		{"assess", "ask", Model},
		{"pay", "call refund", Tool},
		{"paid", "", Success},
		{"declined", "", Failure},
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
		{"Idle", "", Plain},
		{"Planning", "ask", Model},
		{"Plan", "call tofu_plan", Tool},
		{"Review", "approve tofu_apply", Person},
		{"Approved", "", Plain},
		{"Executing", "call tofu_apply", Tool},
		{"Success", "", Success},
		{"Failed", "", Failure},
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
		{"think", "ask", Model},
		{"work", "act main", Tool},
		{"確認", "wait reply", Person},
		{"done", "", Success},
		{"gave_up", "", Failure},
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
