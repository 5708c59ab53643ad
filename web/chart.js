// Calls and their latency over time.

/** @import { Call } from './types.js' */
import { svg } from './dom.js';
import { counted, duration, moment } from './format.js';

const HEIGHT = 170;
const MARGIN = { top: 10, bottom: 24, left: 36, right: 56 };
const BAR_PITCH = 14;

/**
 * The duration that this share of the calls stayed within.
 * @param {Call[]} calls
 * @param {number} share
 */
export function percentile(calls, share) {
  const sorted = calls.map((call) => call.durationMs).sort((a, b) => a - b);
  return sorted[Math.ceil(sorted.length * share) - 1] ?? 0;
}

/** @param {Call} call */
export const hasFailed = (call) => call.outcome !== 'ok' && call.outcome !== 'cancelled';

/**
 * A round, even number that is at least this, for the top of an axis.
 * @param {number} most
 */
function axisTop(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= most) ?? 10);
}

/**
 * Bars count the calls in each stretch of time, and dots give the 95th percentile of their durations.
 * @param {Call[]} calls
 * @param {[number, number]} span The first and last moment, in milliseconds.
 * @param {number} width
 */
export function chart(calls, [from, to], width) {
  const [plotWidth, bottom] = [Math.max(100, width - MARGIN.left - MARGIN.right), HEIGHT - MARGIN.bottom];
  const count = Math.floor(plotWidth / BAR_PITCH);
  // Stretches start at whole multiples of their length, so bars do not change shape as time passes.
  const length = (to - from) / (count - 1);
  const start = Math.floor(from / length) * length;
  const stretches = Array.from({ length: count }, () => /** @type {Call[]} */ ([]));
  for (const call of calls)
    stretches[Math.min(count - 1, Math.floor((Date.parse(call.time) - start) / length))]?.push(call);

  const latencies = stretches.map((stretch) => percentile(stretch, 0.95));
  const [mostCalls, longest] = [
    axisTop(Math.max(...stretches.map((it) => it.length))),
    axisTop(Math.max(...latencies)),
  ];
  /** @param {number} share */
  const y = (share) => bottom - share * (bottom - MARGIN.top);
  /** @param {number} at */
  const middle = (at) => MARGIN.left + ((at + 0.5) * plotWidth) / count;
  const right = MARGIN.left + plotWidth;

  const grid = [0, 0.5, 1].flatMap((share) => [
    svg('line', { class: 'grid', x1: MARGIN.left, x2: right, y1: y(share), y2: y(share) }),
    svg('text', { x: MARGIN.left - 8, y: y(share) + 4, 'text-anchor': 'end' }, share * mostCalls),
    svg('text', { class: 'of-latency', x: right + 8, y: y(share) + 4 }, share ? duration(share * longest) : '0'),
  ]);
  const bars = stretches.map((stretch, at) => {
    if (stretch.length === 0) return undefined;
    const [failures, latency] = [stretch.filter(hasFailed).length, latencies[at] ?? 0];
    /** @type {(kind: string, amount: number) => Element} */
    const bar = (kind, amount) => {
      const top = y(amount / mostCalls);
      return svg('rect', { class: kind, x: middle(at) - 5, width: 10, y: top, height: bottom - top, rx: 2 });
    };
    const about = `${counted(stretch.length, 'call')}, ${failures} failed, 95% within ${duration(latency)}`;
    return svg(
      'g',
      {},
      svg('title', {}, `${moment(start + at * length)}: ${about}`),
      bar('calls', stretch.length),
      bar('failures', failures),
      svg('circle', { class: 'latency', cx: middle(at), cy: y(latency / longest), r: 3 }),
    );
  });
  const points = latencies.flatMap((latency, at) => (bars[at] ? [`${middle(at)},${y(latency / longest)}`] : []));
  return svg(
    'svg',
    { class: 'chart', width, height: HEIGHT, role: 'img', 'aria-label': `Chart of ${counted(calls.length, 'call')}` },
    grid,
    bars,
    svg('polyline', { class: 'trend', points: points.join(' ') }),
    svg('text', { x: MARGIN.left, y: HEIGHT - 4 }, moment(from)),
    svg('text', { x: right, y: HEIGHT - 4, 'text-anchor': 'end' }, 'now'),
  );
}
