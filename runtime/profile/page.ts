/** One page of HTML. It loads nothing and runs no script, and its policy has the browser see to that. */
import type { ExplainedOperator, ExplainedStage } from '../../planner/index.ts';
import { drawGraph } from './graph.ts';
import { Markup, markup } from './markup.ts';
import type { Profile, Run } from './profile.ts';
import { STYLE } from './style.ts';
import { drawTimeline } from './timeline.ts';
import { count, ms, rejections, stageTitle } from './wording.ts';

export function asPage(profile: Profile): string {
  const { sql, stages, run, before = [] } = profile;
  const earlier = before.map(
    ({ title, profile: part }, at) => markup`<h1>${title}</h1>${sections(part, `part${at}-stage`)}`,
  );
  return markup`<!doctype html>
    <html lang="en"><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Bobbin plan</title><style>${new Markup(STYLE)}</style>
    <h1>Bobbin plan</h1>
    <p class="summary">${stages.length} ${stages.length === 1 ? 'stage' : 'stages'}, ${run ? summary(run) : 'not run'}</p>
    <pre>${sql.trim()}</pre>${sections(profile, 'stage')}${earlier}</html>`.source;
}

function summary({ executionMode, runMs, peakMemoryBytes }: Run): string {
  return `run in ${executionMode} mode for ${ms(runMs)}, with at most ${(peakMemoryBytes / 2 ** 20).toFixed(1)} MB`;
}

function sections(profile: Profile, prefix: string): Markup {
  const { stages, run } = profile;
  const notes = notesOn(profile).map((note) => markup`<li>${note}</li>`);
  return markup`<section><h2>Stages</h2>
    <input type="checkbox" id="${prefix}-zoom"><label for="${prefix}-zoom">Full size</label>
    <div class="scroll">${drawGraph(profile, prefix)}</div>
    ${notes.length > 0 && markup`<ul>${notes}</ul>`}</section>
    ${run && markup`<section><h2>Timeline</h2>${drawTimeline(run)}</section>`}
    <section><h2>Operators</h2><table>
    <tr><th></th><th>Estimate</th>${run && markup`<th>Rows</th><th>Time</th>`}</tr>
    ${stages.toReversed().map((stage) => stageRows(stage, prefix))}</table></section>`;
}

function notesOn({ stages, stageGroups, spools, run }: Profile): string[] {
  const readers = ({ outputs }: ExplainedStage): string => outputs.map(({ to }) => to).join(', ');
  const order = stageGroups.map((group, at) => `${at + 1}: [${group.join(', ')}]`).join('; ');
  const recomputed = spools.filter(({ applied, isRejectedByGuard }) => !applied && !isRejectedByGuard);
  return [
    stageGroups.length > 1
      ? `Groups of stages start in this order. ${order}.`
      : 'All stages start as one group.',
    ...stages
      .filter(({ outputs }) => outputs.length > 1)
      .map((stage) => `Stage ${stage.id} is a spool, read by stages ${readers(stage)}.`),
    ...rejections(spools).map(({ verdict, cycle }) => `${verdict} ${cycle}`),
    ...new Set(recomputed.map(({ stage, reason }) => `Stage ${stage} is not shared. ${reason}.`)),
    ...(run?.adaptations ?? []).map(({ stage, detail }) => `Stage ${stage} adapted. ${detail}.`),
  ];
}

function stageRows(stage: ExplainedStage, prefix: string): Markup {
  const { id, operators, times } = stage;
  const spent =
    times && `busy ${ms(times.busyMs)}, of which sending ${ms(times.sendMs)}; blocked ${ms(times.blockedMs)}`;
  return markup`<tbody id="${prefix}${id}">
    <tr><th colspan="${times ? 4 : 2}">${stageTitle(stage)} <span>${spent}</span></th></tr>
    ${operators.map(operatorRow)}</tbody>`;
}

function operatorRow({ text, isBuild, estimatedRows, rows, ms: spent = 0 }: ExplainedOperator): Markup {
  const measured = rows !== undefined && markup`<td>${count(rows)}</td><td>${ms(spent)}</td>`;
  return markup`<tr><td>${isBuild && '↳ build: '}${text}</td><td>${count(estimatedRows)}</td>${measured}</tr>`;
}
