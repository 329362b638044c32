/** The stage graph as SVG. Rows flow upwards, a thicker arrow carries more, and a longer bar took more time. */
import { Graph, layout } from '@dagrejs/dagre';
import { CALLER, type ExplainedOutput, type ExplainedStage } from '../../planner/index.ts';
import { type Markup, markup } from './markup.ts';
import type { Profile } from './profile.ts';
import { channelNote, mainOperators, ms, rejections, rowsText, shortened, stageTitle } from './wording.ts';

/** The text is monospaced, so that it can be measured without a browser. */
const CHARACTER = 6.7;
const LINE = 16;
const PADDING = 9;
const LINE_CHARACTERS = 42;
const MOST_LINES = 9;
const MOST_CLASS_CELLS = 64;
const WIDTH = LINE_CHARACTERS * CHARACTER + 2 * PADDING;

interface Point {
  readonly x: number;
  readonly y: number;
}

interface Box {
  readonly id: string;
  readonly width: number;
  readonly height: number;
  /** With its top left corner at the origin. */
  readonly drawing: Markup;
}

interface Arrow {
  readonly from: string;
  readonly to: string;
  readonly lines: readonly string[];
  readonly style: string;
  readonly thickness: number;
}

/** `prefix` tells its anchors from those of the page's other plans. */
export function drawGraph({ stages, stageGroups, spools }: Profile, prefix: string): Markup {
  const slowestMs = Math.max(...stages.map(({ times }) => times?.busyMs ?? 0));
  const groupOf = (id: number): number | undefined =>
    stageGroups.length > 1 ? stageGroups.findIndex((group) => group.includes(id)) + 1 : undefined;
  const notes = rejections(spools).map((rejection, at) => ({ ...rejection, id: `rejection${at}` }));
  const boxes = [
    resultBox(),
    ...stages.map((stage) => stageBox(stage, slowestMs, groupOf(stage.id), prefix)),
    ...notes.map(({ id, verdict, cycle }) => noteBox(id, verdict, cycle)),
  ];
  const arrows = [
    ...stages.flatMap((stage) => stage.outputs.map((output) => arrowOf(stage, output))),
    ...notes.map(({ id, stage }) => ({
      from: id,
      to: String(stage),
      lines: [],
      style: 'note',
      thickness: 1,
    })),
  ];
  return laidOut(boxes, arrows);
}

function laidOut(boxes: readonly Box[], arrows: readonly Arrow[]): Markup {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: 'BT', nodesep: 20, ranksep: 22, marginx: 8, marginy: 8 });
  for (const { id, width, height } of boxes) graph.setNode(id, { width, height });
  for (const [at, { from, to, lines }] of arrows.entries()) {
    const width = Math.max(0, ...lines.map(({ length }) => length)) * CHARACTER;
    graph.setEdge(from, to, { width, height: lines.length * LINE, labelpos: 'c' }, String(at));
  }
  layout(graph);
  const { width, height } = graph.graph() as { width: number; height: number };
  const placed = boxes.map((box) => {
    const { x, y } = graph.node(box.id) as Point;
    return markup`<g transform="translate(${x - box.width / 2} ${y - box.height / 2})">${box.drawing}</g>`;
  });
  const routed = arrows.map((arrow, at) =>
    drawArrow(arrow, graph.edge(arrow.from, arrow.to, String(at)) as Point & { points: Point[] }),
  );
  return markup`<svg class="graph" role="img" aria-label="The stage graph" width="${width}" height="${height}"
    viewBox="0 0 ${width} ${height}">
    <marker id="head" viewBox="0 0 10 10" refX="9" refY="5" markerUnits="userSpaceOnUse" markerWidth="11"
      markerHeight="11" orient="auto"><path d="M0 0L10 5L0 10z"/></marker>${routed}${placed}</svg>`;
}

function resultBox(): Box {
  const drawing = markup`<rect class="result" width="70" height="26" rx="13"/>
    <text x="35" y="17" text-anchor="middle">result</text>`;
  return { id: String(CALLER), width: 70, height: 26, drawing };
}

function stageBox(stage: ExplainedStage, slowestMs: number, group: number | undefined, prefix: string): Box {
  const { id, classes, outputs, times } = stage;
  const operators = mainOperators(stage);
  const hidden = operators.length - MOST_LINES;
  const lines =
    hidden > 0 ? operators.toSpliced(MOST_LINES - 2, hidden + 1, `… ${hidden + 1} more`) : operators;
  const corner = [group && `group ${group}`, times && ms(times.busyMs)].filter(Boolean).join(', ');
  const title = shortened(stageTitle({ ...stage, classes: undefined }), LINE_CHARACTERS - corner.length - 1);
  const bottom = (lines.length + 1) * LINE + 2 * PADDING;
  const height = bottom + (classes ? 2 * LINE : 0);
  const drawing = markup`<a href="#${prefix}${id}" class="stage${outputs.length > 1 && ' spool'}">
    <title>${[stageTitle(stage), ...operators].join('\n')}</title>
    <rect class="box" width="${WIDTH}" height="${height}" rx="5"/>
    ${times && markup`<rect class="time" x="1" y="1" height="${LINE + 6}" rx="4" width="${((WIDTH - 2) * times.busyMs) / (slowestMs || 1)}"/>`}
    <text class="title" x="${PADDING}" y="${LINE}">${title}</text>
    <text x="${WIDTH - PADDING}" y="${LINE}" text-anchor="end">${corner}</text>
    ${textLines(lines.map((line) => shortened(line, LINE_CHARACTERS)))}
    ${classes && classCells(classes, bottom)}</a>`;
  return { id: String(id), width: WIDTH, height, drawing };
}

function textLines(lines: readonly string[]): Markup[] {
  return lines.map((line, at) => markup`<text x="${PADDING}" y="${(at + 2) * LINE + 7}">${line}</text>`);
}

/** Past some number, a cell stands for several classes, and is filled if any is left. */
function classCells({ kept, modulus }: NonNullable<ExplainedStage['classes']>, top: number): Markup {
  const cells = Math.min(modulus, MOST_CLASS_CELLS);
  const filled = new Set(kept.map((id) => Math.floor((id * cells) / modulus)));
  const step = (WIDTH - 2 * PADDING) / cells;
  const drawn = Array.from(
    { length: cells },
    (_, at) =>
      markup`<rect class="${filled.has(at) ? 'kept' : 'pruned'}" x="${PADDING + at * step}" y="${top + 14}" width="${step - 1}" height="9"/>`,
  );
  return markup`<text class="faint" x="${PADDING}" y="${top + 8}">${modulus - kept.length} of ${modulus} classes pruned</text>${drawn}`;
}

function noteBox(id: string, verdict: string, cycle: string): Box {
  const lines = cycle.match(new RegExp(`\\S.{0,${LINE_CHARACTERS - 1}}(?= |$)`, 'g')) ?? [];
  const height = (lines.length + 1) * LINE + 2 * PADDING;
  const drawing = markup`<g class="rejection"><rect class="box" width="${WIDTH}" height="${height}" rx="5"/>
    <text class="title" x="${PADDING}" y="${LINE}">${verdict}</text>${textLines(lines)}</g>`;
  return { id, width: WIDTH, height, drawing };
}

function arrowOf({ id, operators: [last] }: ExplainedStage, output: ExplainedOutput): Arrow {
  return {
    from: String(id),
    to: String(output.to),
    lines: [shortened(output.text, 24) + channelNote(output), rowsText(last)],
    style: output.channel === 'memory' ? 'flow' : 'flow stored',
    thickness: 1 + Math.log10(1 + (last.rows ?? last.estimatedRows)) / 2,
  };
}

function drawArrow(
  { lines, style, thickness }: Arrow,
  { x, y, points }: Point & { points: Point[] },
): Markup {
  const bends = points.slice(1, -1).map((bend, at) => {
    const next = points[at + 2];
    return markup`Q${bend.x} ${bend.y} ${(bend.x + next.x) / 2} ${(bend.y + next.y) / 2}`;
  });
  const [first, last] = [points[0], points[points.length - 1]];
  const labels = lines.map(
    (line, at) =>
      markup`<text class="label" x="${x}" y="${y + at * 13 - 3}" text-anchor="middle">${line}</text>`,
  );
  return markup`<path class="${style}" stroke-width="${thickness}" d="M${first.x} ${first.y}${bends}L${last.x} ${last.y}"/>${labels}`;
}
