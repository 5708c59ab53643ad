// A server with schemas that are hard on a form, and with markup in everything that it says.
// Its tools answer with their arguments.

import { createInterface } from 'node:readline';

const HOSTILE = `<img src=x onerror="window.hacked=1"><script>window.hacked=1</script><b id="injected">bold</b>`;
const SCRIPTED_PICTURE = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.hacked=1"/>`;

/** @type {(kind: string, properties: object) => object} */
const variant = (kind, properties) => ({
  type: 'object',
  properties: { kind: { const: kind }, ...properties },
  required: ['kind', ...Object.keys(properties)],
});

const tools = [
  {
    name: 'create-ticket',
    description: 'Files a ticket, with every kind of field.',
    inputSchema: {
      type: 'object',
      required: ['title', 'owner'],
      properties: {
        title: { type: 'string', description: 'One line that says what is wrong.' },
        owner: { $ref: '#/$defs/person' },
        priority: { enum: ['low', 'high', 3], default: 'low' },
        urgent: { type: 'boolean', default: false },
        estimate: { anyOf: [{ type: 'integer', minimum: 1 }, { type: 'null' }], default: null },
        labels: { type: 'array', items: { type: 'string' } },
        link: {
          oneOf: [variant('url', { url: { type: 'string' } }), variant('issue', { number: { type: 'integer' } })],
        },
        extra: { type: 'object' },
      },
      $defs: {
        person: {
          allOf: [{ properties: { name: { type: 'string' } }, required: ['name'] }],
          properties: { manager: { $ref: '#/$defs/person' } },
        },
      },
    },
  },
  {
    name: 'endless',
    inputSchema: {
      properties: {
        left: { $ref: '#' },
        right: { $ref: '#' },
        loop: { $ref: '#/properties/loop' },
        far: { $ref: 'http://x.invalid' },
      },
      required: ['left', 'right'],
    },
  },
  {
    name: 'hostile',
    title: HOSTILE,
    description: HOSTILE,
    inputSchema: { type: 'object', properties: { [HOSTILE]: { enum: [HOSTILE], description: HOSTILE } } },
  },
];

const hostileContent = [
  { type: 'text', text: HOSTILE },
  { type: 'resource', resource: { uri: 'javascript:window.hacked=1', mimeType: 'text/html', text: HOSTILE } },
  { type: 'resource_link', uri: 'javascript:window.hacked=1', name: HOSTILE },
  { type: 'image', mimeType: 'image/svg+xml', data: btoa(SCRIPTED_PICTURE) },
  { type: 'image', mimeType: 'text/html', data: btoa(HOSTILE) },
];

console.error(HOSTILE);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  // The arguments are cut out of the line, so that a large integer is not rounded.
  const text = /"arguments":(.*)\}(,"id":\d+)?\}$/.exec(line)?.[1];
  /** @type {Record<string, object>} */
  const results = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: HOSTILE, version: '1' },
    },
    'tools/list': { tools },
    'tools/call': { content: params?.name === 'hostile' ? hostileContent : [{ type: 'text', text: `got ${text}` }] },
  };
  const answer = results[method]
    ? { result: results[method] }
    : { error: { code: -32601, message: 'Method not found' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
