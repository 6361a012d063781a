import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { serveLoopback } from "./loopback.mjs";

const ECHO = {
  name: "echo",
  description: "Repeats the text",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
};

/** An MCP server with one tool, `echo {text}`. `calls` gains `{tool, args, token}` for each call. */
export async function startMcpServer() {
  const calls = [];
  const { url, close } = await serveLoopback(async (request, response) => {
    if (request.url !== "/mcp") return response.writeHead(404).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const token = request.headers.authorization?.match(/^Bearer (.*)$/)?.[1] ?? null;
    const server = new Server({ name: "echo", version: "1.0.0" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [ECHO] }));
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
      calls.push({ tool: params.name, args: params.arguments, token });
      return { content: [{ type: "text", text: `echo: ${params.arguments?.text}` }] };
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  return { url: `${url}/mcp`, calls, close };
}
