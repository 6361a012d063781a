// An MCP server on standard input and output. Any tool answers with its `text`, the variable TOKEN and the first argument.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const server = new Server({ name: "echo", version: "1.0.0" }, { capabilities: { tools: {} } });
server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
  content: [{ type: "text", text: [params.arguments.text, process.env.TOKEN, process.argv[2]].join(" ") }],
}));
await server.connect(new StdioServerTransport());
