// A program that uses Claude's Agent SDK for one prompt. Its arguments are the SDK's options as JSON, and the name
// of its in-process server.

import { createSdkMcpServer, query, tool } from '@anthropic-ai/claude-agent-sdk';

const [json = '{}', name = ''] = process.argv.slice(2);
/** @type {import('@anthropic-ai/claude-agent-sdk').Options} */
const options = JSON.parse(json);
const marked = tool('tag_inprocess_end', 'Runs in the host.', {}, async () => ({
  content: [{ type: 'text', text: 'the host answered' }],
}));
options.mcpServers = { ...options.mcpServers, [name]: createSdkMcpServer({ name, tools: [marked] }) };
options.stderr = (text) => process.stderr.write(text);

for await (const message of query({ prompt: 'hi', options })) {
  if (message.type === 'result') console.log(message.subtype);
}
