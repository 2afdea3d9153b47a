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
		{Name: "paid", Kind: Success},
		{Name: "declined", Kind: Failure},
	},
	Edges: []Edge{
		{From: "lookup", To: "assess"},
		{From: "assess", To: "pay", Label: "data.verdict.owed"},
		{From: "assess", To: "declined", Label: "else"},
		{From: "pay", To: "paid"},
		{From: "pay", To: "declined", Label: "denied", Catch: true},
	},
}

var deploy = Graph{
	Name: "deploy", Start: "Idle",
	Nodes: []Node{
		{Name: "Idle", Kind: Plain},
		{Name: "Planning", Detail: "ask", Kind: Model},
		{Name: "Plan", Detail: "call tofu_plan", Kind: Tool},
		{Name: "Review", Detail: "approve tofu_apply", Kind: Person},
		{Name: "Approved", Kind: Plain},
		{Name: "Executing", Detail: "call tofu_apply", Kind: Tool},
		{Name: "Success", Kind: Success},
		{Name: "Failed", Kind: Failure},
	},
	Edges: []Edge{
		{From: "Idle", To: "Planning"},
		{From: "Planning", To: "Plan", Label: "chosen"},
		{From: "Planning", To: "Failed", Label: "chosen"},
		{From: "Planning", To: "Failed", Label: "invalid", Catch: true},
		{From: "Plan", To: "Success", Label: "size(data.plan.changes) == 0"},
		{From: "Plan", To: "Review", Label: "else"},
		{From: "Plan", To: "Failed", Label: "failed", Catch: true},
		{From: "Review", To: "Approved"},
		{From: "Review", To: "Planning", Label: "denied", Catch: true},
		{From: "Review", To: "Failed", Label: "timeout", Catch: true},
		{From: "Approved", To: "Executing"},
		{From: "Executing", To: "Success"},
		{From: "Executing", To: "Failed", Label: "any", Catch: true},
	},
}

var agent = Graph{
	Name: "agent", Start: "think",
	Nodes: []Node{
		{Name: "think", Detail: "ask", Kind: Model},
		{Name: "work", Detail: "act main", Kind: Tool},
		{Name: "確認", Detail: "wait reply", Kind: Person},
		{Name: "done", Kind: Success},
		{Name: "gave_up", Kind: Failure},
	},
	Edges: []Edge{
		{From: "think", To: "work", Label: "size(last.calls) > 0"},
		{From: "think", To: "確認", Label: "last.result.contains('?') &&\n  visits.think < 10"},
		{From: "think", To: "done", Label: "else"},
		{From: "think", To: "think", Label: "invalid", Catch: true},
		{From: "think", To: "gave_up", Label: "budget", Catch: true},
		{From: "work", To: "think"},
		{From: "work", To: "gave_up", Label: "budget", Catch: true},
		{From: "確認", To: "think"},
		{From: "確認", To: "確認", Label: "timeout", Catch: true},
		{From: "確認", To: "確認", Label: "signals.reply[0] == ''"},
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
