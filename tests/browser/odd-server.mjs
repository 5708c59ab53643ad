// A server with schemas that are hard on a form, and with markup in everything that it says.
// Most of its tools answer with their arguments. `--fail=METHOD` makes that method fail.

import { createInterface } from 'node:readline';

const HOSTILE = `<img src=x onerror="window.hacked=1"><script>window.hacked=1</script><b id="injected">bold</b>`;
const SCRIPTED_PICTURE = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.hacked=1"/>`;

/** @type {(kind: string, properties: object) => object} */
const variant = (kind, properties) => ({
  type: 'object',
  properties: { kind: { const: kind }, ...properties },
  required: ['kind', ...Object.keys(properties)],
});

const IS_FORMAL = process.argv.includes('--formal');
/** JavaScript would rewrite these, so they go into the line of JSON as text. */
const EXACT = {
  '"<long>"': '123456789012345678901234567890',
  '"<numbers>"': `{"2":1.10,"1":123456789012345678901234567890,"huge":1e999,"deep":${'['.repeat(200)}${']'.repeat(200)}}`,
};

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
  {
    name: 'limits',
    inputSchema: {
      required: ['name'],
      properties: {
        name: { type: 'string' },
        ratio: { type: 'number' },
        count: { anyOf: [{ type: 'integer', minimum: 1 }, { type: 'null' }] },
        code: { type: 'string', pattern: '^[A-Z]+$' },
        level: { enum: ['debug', `as ${process.env.API_TOKEN}`] },
        tags: { type: 'array', items: { type: 'string' } },
      },
    },
  },
  { name: 'numbers', inputSchema: { properties: { id: { enum: [1, '<long>'] } } } },
  {
    name: 'greet',
    inputSchema: { properties: { name: { type: 'string' }, ...(IS_FORMAL && { title: { type: 'string' } }) } },
  },
  ...['count', 'tally', 'finish', 'crash', ...[...'abcdefg'].map((it) => `slow-${it}`)].map((name) => ({
    name,
    inputSchema: {},
  })),
];

const hostileContent = [
  { type: 'text', text: HOSTILE },
  { type: 'resource', resource: { uri: 'javascript:window.hacked=1', mimeType: 'text/html', text: HOSTILE } },
  { type: 'resource_link', uri: 'javascript:window.hacked=1', name: HOSTILE },
  { type: 'image', mimeType: 'image/svg+xml', data: btoa(SCRIPTED_PICTURE) },
  { type: 'image', mimeType: 'text/html', data: btoa(HOSTILE) },
];

/** @param {object} message */
function send(message) {
  const line = JSON.stringify({ jsonrpc: '2.0', ...message });
  console.log(Object.entries(EXACT).reduce((text, [mark, exact]) => text.replace(mark, exact), line));
}

/** @param {string} text */
const saying = (text) => ({ content: [{ type: 'text', text }] });

/** @type {unknown[]} The ids of the slow calls, which end when `finish` is called. */
const slow = [];
let [runs, cancelled] = [0, 0];

/** @type {(line: string) => object | undefined} */
function call(line) {
  const { id, params } = JSON.parse(line);
  switch (params.name.replace(/^slow-.*/, 'slow')) {
    case 'slow': {
      slow.push(id);
      const progress = { progressToken: params._meta?.progressToken, progress: 1, total: 4, message: 'Reading' };
      return void send({ method: 'notifications/progress', params: progress });
    }
    case 'finish':
      for (const id of slow.splice(0)) send({ id, result: saying('finished') });
      return saying('done');
    case 'tally':
      return saying(`${slow.length} called, ${cancelled} cancelled`);
    case 'count':
      return saying(`run ${++runs}`);
    case 'crash':
      return process.exit(3);
    case 'greet':
      return saying(`${IS_FORMAL ? 'Good day' : 'Hi'}, ${params.arguments.name}`);
    case 'numbers':
      return { ...saying(EXACT['"<numbers>"']), structuredContent: '<numbers>' };
    case 'hostile':
      return { content: hostileContent };
    default:
      // The arguments are cut out of the line, so that they keep their text.
      return saying(`got ${/"arguments":(.*?)(,"_meta":.*|\}(,"id":\d+)?\}$)/.exec(line)?.[1]}`);
  }
}

console.error(HOSTILE);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  /** @type {Record<string, () => object | undefined>} */
  const results = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {}, prompts: {} },
      serverInfo: { name: HOSTILE, version: '1' },
    }),
    'tools/list': () => ({ tools }),
    'prompts/list': () => ({ prompts: [] }),
    'tools/call': () => call(line),
  };
  if (method === 'notifications/cancelled') cancelled++;
  if (id === undefined) continue;
  if (process.argv.includes(`--fail=${method}`)) send({ id, error: { code: -32603, message: 'the index is locked' } });
  else if (!results[method]) send({ id, error: { code: -32601, message: 'Method not found' } });
  else {
    const result = results[method]();
    if (result) send({ id, result });
  }
}
