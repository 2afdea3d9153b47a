// Makes calls with the official TypeScript client, and prints a line for each answer.
// Arguments: a file beside whose node_modules the SDK lies; the calls, as JSON; then a
// command, or a URL and a token.
const [from, calls, command, ...args] = process.argv.slice(2);
const sdk = (name) => require("node:module").createRequire(from)(`@modelcontextprotocol/sdk/client/${name}.js`);

async function main() {
  const transport = command.startsWith("http://")
    ? new (sdk("streamableHttp").StreamableHTTPClientTransport)(new URL(command), {
        requestInit: { headers: { Authorization: `Bearer ${args[0]}` } },
      })
    : new (sdk("stdio").StdioClientTransport)({ command, args, env: process.env });
  const client = new (sdk("index").Client)({ name: "test", version: "1" });
  await client.connect(transport);
  console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
  for (const [name, given] of JSON.parse(calls)) {
    const result = await client.callTool({ name, arguments: given });
    console.log(result.isError ? "error:" : "done:", result.content[0].text);
  }
  await transport.terminateSession?.();
  await client.close();
}

main();
