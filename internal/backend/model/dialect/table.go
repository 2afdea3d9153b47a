package dialect

// The names of families of models. A gateway may put a prefix before each.
const (
	// This leaves out gpt-oss, which local servers run.
	byOpenAI  = `(^|[/:])(gpt-\d|o\d|chatgpt-)`
	byMistral = `(?i)(mi[sx]|magis|minis|codes|devs|pix)tral`
)

// table has every known difference in what servers and models accept. All the rows that match
// a model apply to it, in order: their traits add up, and each other field replaces an earlier one.
var table = []row{
	{levels: "none minimal low medium high xhigh max", on: `{"reasoning_effort":LEVEL}`, off: `{"reasoning_effort":"none"}`},

	// These go by the model's name alone, since its server is often behind a proxy.
	{models: byOpenAI, traits: likeOpenAI},
	{models: `\b(gpt-[34]|chatgpt-|gpt-5-chat)`, levels: noLevels},
	{models: `\bgpt-([6-9]|5\.)`, levels: "none low medium high xhigh", traits: noTemperatureWhileReasoning},
	{models: `\bgpt-([6-9]|5\.[5-9])`, traits: reasonsByDefault},
	{models: `\bgpt-([6-9]|5\.[6-9])`, traits: noToolsWhileReasoning},
	{models: `\bgpt-5\.1\b`, levels: "none low medium high"},
	{models: `\bgpt-5(-mini|-nano)?(-\d|$)`, levels: "minimal low medium high", traits: noTemperature},
	{models: `(^|[/:])o\d|\bgpt-5(\.1)?-codex|\bgpt-6-astra|\bgpt-6\.1-sol`, levels: "low medium high", traits: noTemperature},
	{models: `\bgpt-5(\.\d)?-pro`, levels: "high", traits: noTemperature},
	{models: `\bgpt-5\.\d-chat`, levels: noLevels, traits: noTemperature},
	{models: `gpt-oss`, levels: "low medium high"},
	{models: `^(models/)?gemini-`, traits: SignedCalls | PlainSchemas},
	{models: `gemini-`, levels: "none low medium high"},
	{models: `gemini-.*pro`, levels: "low medium high"},
	{models: `gemini-3-pro`, levels: "low high"},
	{models: byMistral, traits: ShortIDs | ReplyAfterResults},

	{kind: "openai.com", hosts: "openai.com", traits: likeOpenAI},
	{kind: "azure", hosts: "openai.azure.com cognitiveservices.azure.com", traits: likeOpenAI | noTemperatureWhileReasoning},
	{kind: "gemini", hosts: "generativelanguage.googleapis.com aiplatform.googleapis.com", traits: SignedCalls | PlainSchemas},
	{kind: "openrouter", hosts: "openrouter.ai", on: `{"reasoning":{"effort":LEVEL}}`, off: `{"reasoning":{"effort":"none"}}`},

	{kind: "groq", hosts: "api.groq.com", traits: NoReasoningBack, levels: noLevels},
	{kind: "groq", except: `gpt-oss|llama-4|kimi-k2`, traits: JSONModeOnly},
	{kind: "groq", models: `gpt-oss`, levels: "low medium high"},
	{kind: "groq", models: `qwen3`, levels: "none high", on: `{"reasoning_effort":"default"}`},

	{kind: "mistral", hosts: "api.mistral.ai", traits: ShortIDs | ReplyAfterResults, levels: noLevels},
	{kind: "mistral", models: `^mistral-(small|medium)($|-latest|-2[6-9]|-3)`, levels: "none high"},

	{kind: "together", hosts: "api.together.xyz api.together.ai", except: `gpt-oss`, levels: "none high", on: `{"reasoning":{"enabled":true}}`, off: `{"reasoning":{"enabled":false}}`},
	{kind: "vllm", except: `gpt-oss`, levels: "none low medium high", off: `{"chat_template_kwargs":{"enable_thinking":false}}`},
	{kind: "llama.cpp", except: `gpt-oss`, levels: "none low medium high", off: `{"chat_template_kwargs":{"enable_thinking":false}}`},
	{kind: "llama.cpp", on: `{"chat_template_kwargs":{"enable_thinking":true,"reasoning_effort":LEVEL}}`},

	{
		kind: "deepseek", hosts: "api.deepseek.com", traits: JSONModeOnly | ReasoningAlwaysBack,
		levels: "none low medium high max", on: `{"thinking":{"type":"enabled"},"reasoning_effort":LEVEL}`, off: `{"thinking":{"type":"disabled"}}`,
	},

	{kind: "ollama", except: `gpt-oss`, levels: "none high", on: `{"think":true}`, off: `{"think":false}`},
	{kind: "ollama", models: `gpt-oss`, on: `{"think":LEVEL}`},

	// Anthropic's level goes beside the output schema, so these rows only switch thinking.
	{kind: "anthropic", traits: noTemperature, levels: "low medium high xhigh max", on: `{}`, off: `{"thinking":{"type":"disabled"}}`},
	{kind: "anthropic", models: `claude-(3|\w+-4)`, levels: noLevels},
	{kind: "anthropic", models: `claude-(opus|sonnet)-(4-[678]|5$)`, levels: "none low medium high xhigh max", on: `{"thinking":{"type":"adaptive"}}`},
	{kind: "anthropic", models: `claude-(opus|sonnet)-4-6`, levels: "none low medium high max"},

	// Files. Any server that is not named here is sent OpenAI's forms, and says so itself if it has no use for them.
	{models: `gpt-oss|gpt-3\.5|deepseek-v4-pro`, traits: NoImages},
	{models: `^(models/)?gemini-`, traits: PDFsAsImages},
	{kind: "gemini", traits: PDFsAsImages},
	{kind: "mistral", traits: PDFsAsDocuments},
	{kind: "deepseek", traits: NoPDFs},
	{kind: "groq", traits: NoPDFs},
	{kind: "together", traits: NoPDFs},
	{kind: "vllm", traits: NoPDFs},
	{kind: "llama.cpp", traits: NoPDFs},
	{kind: "ollama", traits: NoPDFs},
}
