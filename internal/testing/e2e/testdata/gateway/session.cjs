// Makes requests with the official TypeScript client, and prints a line of JSON for each: its
// result or error, and what the server sent meanwhile.
// Arguments: a file beside whose node_modules the SDK lies; the requests, as a JSON list of
// [method of the client, parameters]; then a command, or a URL and a token.
const [from, requests, command, ...args] = process.argv.slice(2);
const sdk = (name) => require("node:module").createRequire(from)(`@modelcontextprotocol/sdk/${name}.js`);

async function main() {
  const transport = command.startsWith("http://")
    ? new (sdk("client/streamableHttp").StreamableHTTPClientTransport)(new URL(command), {
        requestInit: { headers: { Authorization: `Bearer ${args[0]}` } },
      })
    : new (sdk("client/stdio").StdioClientTransport)({ command, args, env: process.env });
  const client = new (sdk("client/index").Client)({ name: "test", version: "1" }, { capabilities: { sampling: {}, elicitation: {} } });
  let heard = [];
  const answerWith = (answer) => ({ params }) => (heard.push(params), answer);
  client.setRequestHandler(sdk("types").CreateMessageRequestSchema, answerWith({ role: "assistant", model: "m", content: { type: "text", text: "3.10" } }));
  client.setRequestHandler(sdk("types").ElicitRequestSchema, answerWith({ action: "accept", content: { integer: 7, name: "Ada" } }));
  await client.connect(transport);
  // The client drops a report of progress that arrives together with the result, so they are read before it sees them.
  const receive = transport.onmessage;
  transport.onmessage = (message) => (message.method === "notifications/progress" ? heard.push(message.params) : receive(message));
  console.log(JSON.stringify({ instructions: client.getInstructions() }));
  for (const [method, params] of JSON.parse(requests)) {
    const result = await client[method](params).catch(({ code, message, data }) => ({ code, message, data }));
    if (method === "listTools") {
      // The gateway takes its hints from the machine, offers no tasks, and lists tools in the machine's order.
      result.tools = result.tools.map(({ annotations, execution, ...rest }) => rest).sort((a, b) => a.name.localeCompare(b.name));
    }
    console.log(JSON.stringify({ method, params, result, heard }));
    heard = [];
  }
  await transport.terminateSession?.();
  await client.close();
}

main();
