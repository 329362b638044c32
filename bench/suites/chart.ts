/** Draws the runs that `--json` has saved in a folder: a line for each file, with a dot for each query. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { geometricMean, type Measurement, type Options } from '../suite.ts';

interface Line {
  readonly label: string;
  readonly ratios: readonly number[];
}

const [WIDTH, LINE_HEIGHT, TOP] = [760, 34, 52];
const PLOT = { left: 190, right: 690 };
const TICKS = [0.125, 0.25, 0.5, 1, 2, 4];
const [FASTER, SLOWER] = ['#1f77b4', '#d95f02'];

export async function* run({ folder }: Options): AsyncIterable<Measurement> {
  if (folder === undefined) throw new Error('Give the folder of saved runs');
  const files = readdirSync(folder).filter((file) => file.endsWith('.json'));
  const lines = files.sort().map((file) => readLine(folder, file));
  if (lines.length === 0) throw new Error(`${folder} has no .json file`);
  writeFileSync(join(folder, 'chart.svg'), chart(lines));
  for (const { label, ratios } of lines)
    yield { name: label, figures: { mean: geometricMean(ratios), worst: Math.max(...ratios) } };
}

/** A number before the file's name gives its place, and is no part of the label. */
function readLine(folder: string, file: string): Line {
  const saved = JSON.parse(readFileSync(join(folder, file), 'utf8')) as { measurements?: Measurement[] };
  const ratios = (saved.measurements ?? []).flatMap(({ figures }) => figures.ratio ?? []);
  if (ratios.length === 0) throw new Error(`${file} holds no ratios`);
  return { label: file.replace(/^\d+ |\.json$/g, ''), ratios };
}

/** A ratio past either end is drawn at the end. */
function xOf(ratio: number): string {
  const [least, most] = [TICKS[0], TICKS[TICKS.length - 1]];
  const share = Math.log(Math.min(most, Math.max(least, ratio)) / least) / Math.log(most / least);
  return (PLOT.left + share * (PLOT.right - PLOT.left)).toFixed(1);
}

function chart(lines: readonly Line[]): string {
  const bottom = TOP + lines.length * LINE_HEIGHT;
  const grid = TICKS.flatMap((tick) => [
    `<path d="M${xOf(tick)} ${TOP - 8}V${bottom}" stroke="${tick === 1 ? '#333' : '#ddd'}"/>`,
    `<text x="${xOf(tick)}" y="${bottom + 18}" text-anchor="middle">${tick}×</text>`,
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="12" y="24" font-weight="bold">Time as a share of DuckDB's. A dot is a query, and the bar the geometric mean.</text>`,
    ...grid,
    ...lines.map((line, index) => drawn(line, TOP + (index + 0.5) * LINE_HEIGHT)),
    '</svg>\n',
  ].join('\n');
}

function drawn({ label, ratios }: Line, y: number): string {
  const mean = geometricMean(ratios);
  const dots = ratios.map(
    (ratio, index) =>
      `<circle cx="${xOf(ratio)}" cy="${y + ((index % 5) - 2) * 4}" r="3.5" fill="${ratio > 1 ? SLOWER : FASTER}"/>`,
  );
  return [
    `<text x="12" y="${y + 4}">${label.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`,
    `<g opacity=".55">${dots.join('')}</g>`,
    `<path d="M${xOf(mean)} ${y - 13}v26" stroke="#000" stroke-width="3"/>`,
    `<text x="${WIDTH - 12}" y="${y + 4}" text-anchor="end" font-weight="bold">${mean.toFixed(2)}×</text>`,
  ].join('\n');
}
