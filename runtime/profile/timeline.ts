/** Each thread's actors over time, as SVG: a lane for each stage, dark where it ran and pale where it waited. */
import { type Markup, markup } from './markup.ts';
import type { ActorTimeline, Run } from './profile.ts';
import { ms } from './wording.ts';

const LABELS = 84;
const WIDTH = 1000;
const LANE = 15;
const CHARACTER = 5.6;
const AXIS = 20;

/** By the words in which an actor says what it waits for. The first that fits is taken. */
const WAITS: readonly (readonly [style: string, meaning: string, words: RegExp])[] = [
  ['turn', 'ready, while the thread ran others', /^its turn$/],
  ['room', 'waited for room, or to be wanted', /room|wanted/],
  ['input', 'waited for rows', /stage/],
  ['other', 'waited for other instances, files or functions', /./],
];

export function drawTimeline({ actors, runMs }: Run): Markup {
  const scale = WIDTH / (runMs || 1);
  const rows: Markup[] = [];
  const nextTop = (): number => AXIS + rows.length * LANE;
  for (const thread of new Set(actors.map((actor) => actor.thread))) {
    const own = actors.filter((actor) => actor.thread === thread);
    rows.push(markup`<text class="title" y="${nextTop() + 11}">Thread ${thread}</text>`);
    for (const stage of new Set(own.map((actor) => actor.stage))) {
      const bars = own.filter((actor) => actor.stage === stage).map((actor) => drawSpans(actor, scale));
      rows.push(markup`<g class="lane" transform="translate(${LABELS} ${nextTop()})">
        <text x="${12 - LABELS}" y="11">stage ${stage}</text>${bars}</g>`);
    }
  }
  const [width, height] = [LABELS + WIDTH + 30, nextTop()];
  const legend = WAITS.map(([style, meaning]) => markup`<span><i class="${style}"></i>${meaning}</span>`);
  return markup`<p class="legend"><span><i class="ran"></i>ran</span>${legend}</p>
    <svg class="timeline" role="img" aria-label="The timeline" viewBox="0 0 ${width} ${height}">
    ${drawAxis(runMs, scale, height)}${rows}</svg>`;
}

function drawSpans({ stage, instance, spans }: ActorTimeline, scale: number): Markup[] {
  return spans.map(({ start, end, busyMs, waitedFor }) => {
    const [x, width] = [start * scale, Math.max(0.5, (end - start) * scale)];
    const bar = (style: string, opacity: number): Markup =>
      markup`<rect class="${style}" x="${x}" y="1" width="${width}" height="${LANE - 2}" opacity="${opacity}"/>`;
    const style = WAITS.find(([, , words]) => words.test(waitedFor ?? ''))?.[0];
    const deeds = [
      busyMs > 0 && `ran ${ms(busyMs)}`,
      waitedFor && `waited ${ms(end - start - busyMs)} for ${waitedFor}`,
    ];
    const hasRoom = waitedFor !== undefined && busyMs === 0 && waitedFor.length * CHARACTER + 8 < width;
    return markup`<g><title>Stage ${stage}, instance ${instance}, from ${ms(start)}: ${deeds.filter(Boolean).join(', ')}</title>${[
      style && bar(style, 1),
      busyMs > 0 && bar('ran', style ? busyMs / (end - start) : 1),
      hasRoom && markup`<text class="wait" x="${x + 4}" y="11">${waitedFor}</text>`,
    ]}</g>`;
  });
}

function drawAxis(runMs: number, scale: number, height: number): Markup[] {
  const power = 10 ** Math.floor(Math.log10(Math.max(runMs, 0.1) / 5));
  const step = power * ([1, 2, 5].find((factor) => runMs / (power * factor) <= 10) ?? 10);
  return Array.from({ length: Math.floor(runMs / step) + 1 }, (_, tick) => {
    const x = LABELS + tick * step * scale;
    return markup`<path class="tick" d="M${x} ${AXIS - 4}V${height}"/>
      <text class="faint" x="${x}" y="11" text-anchor="middle">${tick * step} ms</text>`;
  });
}
