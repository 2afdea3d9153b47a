package keys

// The reasons why a key is irrelevant.
const (
	oneValue     Support = "It can have only one value."
	forReaders   Support = "It is for readers, and changes nothing in a run."
	constantText Support = "It is constant text, on which no decision depends."

	anyReply    Support = "The prover takes every reply, and every failure to get one, to be possible."
	anyResult   Support = "The prover takes every result and every failure of a tool to be possible."
	anyDecision Support = "The prover takes every decision by people to be possible."
	anySignal   Support = "The prover takes it that any signal can come, or fail to come."
	anyTime     Support = "The prover has no clock, and takes it that time can run out at any point."
	anyOrder    Support = "The prover takes it that a state's calls can run in any order."
	anyNesting  Support = "The prover bounds children by delegations and handoffs, however deep they lie."

	onlyFunctions Support = "The simulator's tools are Go functions. Each back end has tests of its own."
	oneModel      Support = "One scripted model answers every state in the simulator."
	withinOneStep Support = "The core decides it within one step, which no fault can split."
	beforeAnyRun  Support = "Claims are proved before any run starts."
	shortForm     Support = "The simulator writes the short form, which loads into the same fields."
	leftAtDefault Support = "The simulator's families are too small to reach the default. The core's tests reach it."
)

// Table lists every key, with what diff, the prover and the simulator do about it.
var Table = []Key{
	{"pawl", oneValue, oneValue, Handled},
	{"name", Handled, Handled, Handled},
	{"description", forReaders, forReaders, forReaders},
	{"input", Handled, Handled, Handled},
	{"model", Handled, anyReply, Handled},
	{"start", Handled, Handled, Handled},
	{"let", Handled, Handled, withinOneStep},
	{"data", Handled, Handled, Handled},
	{"signals", Handled, Handled, Handled},

	{"budget", Handled, Handled, Handled},
	{"budget.steps", Handled, Handled, Handled},
	{"budget.model_calls", Handled, Handled, Handled},
	{"budget.tool_calls", Handled, Handled, Handled},
	{"budget.tokens", Handled, Handled, Handled},
	{"budget.time", Handled, anyTime, Handled},
	{"budget.delegations", Handled, Handled, Handled},
	{"budget.handoffs", Handled, Handled, leftAtDefault},
	{"budget.depth", Handled, anyNesting, leftAtDefault},
	{"budget.children", Handled, anyOrder, leftAtDefault},

	{"health", Handled, forReaders, forReaders},
	{"health.transition_entropy", Handled, forReaders, forReaders},
	{"health.state_entropy", Handled, forReaders, forReaders},
	{"health.drift", Handled, forReaders, forReaders},
	{"health.rollback_density", Handled, forReaders, forReaders},
	{"health.tool_churn", Handled, forReaders, forReaders},
	{"health.rule_violation_rate", Handled, forReaders, forReaders},
	{"health.path_variance", Handled, forReaders, forReaders},
	{"health.tool_sequence_variance", Handled, forReaders, forReaders},

	{"approvers", Handled, anyDecision, withinOneStep},
	{"approvers.*.key", Handled, anyDecision, withinOneStep},
	{"approvers.*.roles", Handled, anyDecision, withinOneStep},

	{"tools", Handled, Handled, Handled},
	{"tools.*.description", Handled, constantText, constantText},
	{"tools.*.effect", Handled, Handled, Handled},
	{"tools.*.args", Handled, Handled, Handled},
	{"tools.*.result", Handled, Handled, withinOneStep},
	{"tools.*.bind", Handled, Handled, Handled},
	{"tools.*.once", Handled, Handled, Handled},
	{"tools.*.failed_if", Handled, Handled, withinOneStep},
	{"tools.*.reconcile", Handled, Handled, Handled},
	{"tools.*.settle", Handled, anyResult, Handled},
	{"tools.*.breaker", Handled, anyResult, Handled},
	{"tools.*.breaker.failures", Handled, anyResult, Handled},
	{"tools.*.breaker.cooldown", Handled, anyResult, Handled},
	{"tools.*.machine", Handled, Handled, Handled},
	{"tools.*.external", Handled, Handled, Handled},
	{"tools.*.func", Handled, anyResult, Handled},
	{"tools.*.max_output_bytes", Handled, anyResult, onlyFunctions},
	{"tools.*.exec", Handled, anyResult, onlyFunctions},
	{"tools.*.exec.*.arg", Handled, anyResult, onlyFunctions},
	{"tools.*.exec.*.args", Handled, anyResult, onlyFunctions},
	{"tools.*.env", Handled, anyResult, onlyFunctions},
	{"tools.*.env.*.name", Handled, anyResult, onlyFunctions},
	{"tools.*.env.*.value", Handled, anyResult, onlyFunctions},
	{"tools.*.env.*.secret", Handled, anyResult, onlyFunctions},
	{"tools.*.sandbox", Handled, anyResult, onlyFunctions},
	{"tools.*.sandbox.read", Handled, anyResult, onlyFunctions},
	{"tools.*.sandbox.write", Handled, anyResult, onlyFunctions},
	{"tools.*.http", Handled, anyResult, onlyFunctions},
	{"tools.*.http.method", Handled, anyResult, onlyFunctions},
	{"tools.*.http.url", Handled, anyResult, onlyFunctions},
	{"tools.*.http.headers", Handled, anyResult, onlyFunctions},
	{"tools.*.http.headers.*.env", Handled, anyResult, onlyFunctions},
	{"tools.*.http.headers.*.prefix", Handled, anyResult, onlyFunctions},
	{"tools.*.mcp", Handled, Handled, onlyFunctions},
	{"tools.*.mcp.command", Handled, anyResult, onlyFunctions},
	{"tools.*.mcp.url", Handled, anyResult, onlyFunctions},
	{"tools.*.mcp.tool", Handled, anyResult, onlyFunctions},
	{"tools.*.mcp.headers", Handled, anyResult, onlyFunctions},
	{"tools.*.mcp.headers.*.env", Handled, anyResult, onlyFunctions},
	{"tools.*.mcp.headers.*.prefix", Handled, anyResult, onlyFunctions},

	{"rules", Handled, Handled, Handled},
	{"rules.*.tools", Handled, Handled, Handled},
	{"rules.*.require", Handled, Handled, Handled},
	{"rules.*.else", Handled, Handled, Handled},
	{"rules.*.reason", Handled, constantText, Handled},
	{"rules.*.tell", Handled, constantText, constantText},
	{"rules.*.observe", Handled, Handled, Handled},
	{"rules.*.approval", Handled, Handled, Handled},
	{"rules.*.approval.role", Handled, anyDecision, Handled},
	{"rules.*.approval.count", Handled, anyDecision, Handled},
	{"rules.*.approval.expires", Handled, anyTime, Handled},
	{"rules.*.approval.see", Handled, Handled, withinOneStep},

	{"claims", Handled, Handled, beforeAnyRun},
	{"claims.*.reach", Handled, Handled, beforeAnyRun},
	{"claims.*.only_after", Handled, Handled, beforeAnyRun},
	{"claims.*.never_after", Handled, Handled, beforeAnyRun},
	{"claims.*.at_most", Handled, Handled, beforeAnyRun},
	{"claims.*.needs", Handled, Handled, beforeAnyRun},
	{"claims.*.hide", Handled, Handled, beforeAnyRun},

	{"states", Handled, Handled, Handled},
	{"states.*.description", forReaders, forReaders, forReaders},
	{"states.*.ask", Handled, Handled, Handled},
	{"states.*.see", Handled, Handled, Handled},
	{"states.*.output", Handled, anyReply, Handled},
	{"states.*.require", Handled, Handled, withinOneStep},
	{"states.*.choose", Handled, Handled, withinOneStep},
	{"states.*.model", Handled, anyReply, oneModel},
	{"states.*.max_input_chars", Handled, anyReply, withinOneStep},
	{"states.*.max_output_tokens", Handled, Handled, withinOneStep},
	{"states.*.thread", Handled, Handled, Handled},
	{"states.*.tools", Handled, Handled, Handled},
	{"states.*.max_calls", Handled, Handled, withinOneStep},
	{"states.*.max_args_bytes", Handled, anyReply, withinOneStep},
	{"states.*.act", Handled, Handled, Handled},
	{"states.*.call", Handled, Handled, Handled},
	{"states.*.args", Handled, Handled, Handled},
	{"states.*.each", Handled, Handled, Handled},
	{"states.*.concurrency", Handled, Handled, Handled},
	{"states.*.parallel", Handled, Handled, Handled},
	{"states.*.parallel.*.call", Handled, Handled, Handled},
	{"states.*.parallel.*.args", Handled, Handled, Handled},
	{"states.*.approve", Handled, Handled, Handled},
	{"states.*.handoff", Handled, Handled, Handled},
	{"states.*.wait", Handled, Handled, Handled},
	{"states.*.wait.signal", Handled, anySignal, shortForm},
	{"states.*.wait.timer", Handled, anyTime, shortForm},
	{"states.*.listen", Handled, Handled, Handled},
	{"states.*.idle", Handled, Handled, Handled},
	{"states.*.end", Handled, Handled, Handled},
	{"states.*.result", Handled, Handled, Handled},
	{"states.*.save", Handled, Handled, Handled},
	{"states.*.set", Handled, Handled, withinOneStep},
	{"states.*.append", Handled, Handled, withinOneStep},
	{"states.*.merge", Handled, Handled, withinOneStep},
	{"states.*.next", Handled, Handled, Handled},
	{"states.*.next.*.if", Handled, Handled, Handled},
	{"states.*.next.*.to", Handled, Handled, Handled},
	{"states.*.catch", Handled, Handled, Handled},
	{"states.*.catch.denied", Handled, Handled, shortForm},
	{"states.*.catch.invalid", Handled, Handled, shortForm},
	{"states.*.catch.failed", Handled, Handled, shortForm},
	{"states.*.catch.timeout", Handled, Handled, shortForm},
	{"states.*.catch.budget", Handled, Handled, shortForm},
	{"states.*.retry", Handled, Handled, Handled},
	{"states.*.retry.attempts", Handled, Handled, Handled},
	{"states.*.retry.backoff", Handled, anyTime, Handled},
	{"states.*.timeout", Handled, Handled, Handled},
	{"states.*.max_visits", Handled, Handled, withinOneStep},
}
