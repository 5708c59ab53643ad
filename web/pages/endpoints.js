// Endpoints: each running `serve` or hub, and how to connect to it.

/** @import { Endpoint, Machine, Page } from '../types.js' */
import { ask } from '../api.js';
import { h, patch } from '../dom.js';
import { counted, quoted, size } from '../format.js';
import { pretty } from '../json.js';
import { textBlock } from '../result.js';
import { inAddress, setFilter } from '../router.js';
import * as ui from '../widgets.js';

/** @typedef {'config' | 'claude' | 'curl'} Client */

/** @type {[Client, string][]} */
const CLIENTS = [
  ['config', 'JSON config'],
  ['claude', 'Claude Code'],
  ['curl', 'curl'],
];

/**
 * The snippets name the token's file. The page never has the token itself.
 * @type {(client: Client, url: string, tokenFile: string) => string}
 */
function snippet(client, url, tokenFile) {
  const bearer = `"Authorization: Bearer $(cat ${quoted(tokenFile)})"`;
  if (client === 'config') {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the client fills in the variable
    const headers = { Authorization: 'Bearer ${MCPSEL_TOKEN}' };
    return pretty({ mcpServers: { mcpsel: { type: 'http', url, headers } } });
  }
  if (client === 'claude') return `claude mcp add --transport http mcpsel ${quoted(url)} \\\n  --header ${bearer}`;
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'curl', version: '1' } };
  return [
    `curl ${quoted(url)}`,
    `-H ${bearer}`,
    `-H 'Content-Type: application/json'`,
    `-d ${quoted(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }))}`,
  ].join(' \\\n  ');
}

/** @param {Machine} machine */
const machineView = (machine) =>
  h(
    'li',
    { 'data-key': machine.name },
    h('div', { class: 'row' }, h('strong', {}, machine.name), ui.badge(machine.isOnline ? 'online' : 'offline')),
    h('div', { class: 'tags' }, machine.servers.map(ui.tag)),
    h('span', { class: 'quiet' }, `${size(machine.bytesReceived)} received · ${size(machine.bytesSent)} sent`),
  );

/** @param {NonNullable<Endpoint['hub']>} hub */
const hubView = ({ tunnel, machines }) => [
  h(
    'div',
    { class: 'row spread' },
    h('h3', {}, 'Machines'),
    h('span', { class: 'quiet' }, 'Tunnel on ', h('code', {}, tunnel)),
  ),
  machines.length > 0
    ? h('ul', { class: 'rows' }, machines.map(machineView))
    : h(
        'p',
        { class: 'quiet' },
        ui.prose('None has joined. `mcpsel hub invite MACHINE --at HOST:PORT` makes an invite.'),
      ),
];

/** @type {() => Page} */
export function endpointsPage() {
  const body = h('div', { class: 'stack' });
  /** @type {Endpoint[]} */
  let endpoints = [];

  /** @param {Endpoint} endpoint */
  const connectView = ({ session, address, paths, tokenFile }) => {
    const chosen = paths.find(({ path }) => path === inAddress(`path-${session}`));
    const chosenPath = chosen?.path ?? '/mcp';
    const client = CLIENTS.find(([name]) => name === inAddress('client'))?.[0] ?? 'config';
    /** @param {Endpoint['paths'][number]} served */
    const pathView = ({ path, tools, hasMore, isOffline }) => {
      const url = `http://${address}${path}`;
      const onchange = () => {
        setFilter({ [`path-${session}`]: path });
        render();
      };
      const radio = h('input', { type: 'radio', name: `path-${session}`, checked: path === chosenPath, onchange });
      const rest = tools.length === 0 ? 'Its tools are listed once it has run.' : hasMore && 'and more';
      return h(
        'li',
        { 'data-key': path, class: isOffline && 'unusable' },
        h('label', { class: 'row url' }, radio, h('span', { class: 'mono' }, url)),
        isOffline
          ? h('div', { class: 'tags' }, ui.badge('offline'))
          : h('div', { class: 'tags mono' }, tools.map(ui.tag), h('span', { class: 'hint' }, rest)),
        ui.copyButton(`Copy ${url}`, url),
      );
    };
    const chooseClient = (/** @type {Client} */ choice) => {
      setFilter({ client: choice });
      render();
    };
    const setToken = `First set the token: \`export MCPSEL_TOKEN=$(cat ${quoted(tokenFile)})\``;
    return [
      h('h3', {}, 'URLs, with example tools'),
      h('ul', { class: 'rows' }, paths.map(pathView)),
      h('div', { class: 'row spread' }, h('h3', {}, 'Connect'), ui.segments('Client', CLIENTS, client, chooseClient)),
      h(
        'div',
        { class: 'optional' },
        chosen?.isOffline && ui.notice('warn', 'Calls to this URL fail until its machine joins again.'),
      ),
      textBlock(snippet(client, `http://${address}${chosenPath}`, tokenFile)),
      client === 'config' && h('p', { class: 'hint' }, ui.prose(setToken)),
    ];
  };

  /** @param {Endpoint} endpoint */
  const endpointView = (endpoint) => {
    const { session, project, servers, address, hub, hubLink, isFlat, isRecording } = endpoint;
    const title = hubLink ? 'Link to a hub' : `${hub ? 'Hub' : 'Serve'} on ${address ?? 'stdio'}`;
    const tags = [
      counted(servers.length, 'server'),
      isFlat && 'flat',
      isRecording && 'recording',
      `session ${session}`,
      project,
    ];
    const whom = hubLink
      ? 'the hub, which has the URLs'
      : 'the program that started it. With `--listen` it would have URLs';
    return h(
      'article',
      { class: 'card stack', 'data-key': session, 'aria-label': title },
      h(
        'header',
        { class: 'row spread' },
        h('h2', {}, title),
        hubLink ? ui.badge(hubLink.isUp ? 'up' : 'down', hubLink.isUp ? 'good' : 'bad') : ui.badge('running'),
      ),
      h('div', { class: 'tags' }, ...tags.map((text) => text && ui.tag(text))),
      hub && hubView(hub),
      hubLink && (hubLink.isUp ? h('p', {}, ui.prose(hubLink.news)) : ui.notice('bad', hubLink.news)),
      address
        ? connectView(endpoint)
        : h(
            'p',
            { class: 'quiet' },
            ui.prose(`It ${hubLink ? 'offers' : 'serves'} ${servers.join(', ') || 'nothing'} to ${whom}.`),
          ),
    );
  };

  function render() {
    const advice =
      '`mcpsel serve --listen 8808` puts your servers behind one URL. `mcpsel hub start` adds those of other machines.';
    patch(
      body,
      endpoints.length > 0 ? endpoints.map(endpointView) : ui.empty('endpoints', 'Nothing is serving', advice),
    );
  }

  return {
    element: h('div', {}, ui.heading('Endpoints', 'Where other programs can reach your servers.'), body),
    async update() {
      endpoints = await ask('endpoints', {});
      render();
    },
  };
}
